"""The jobs of one cell of a sweep. Nothing here looks at another d, n or penalty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from slicebound.config.estimators import Common, Variational
from slicebound.config.schema import Config, Experiment
from slicebound.plan import costs, gpu_costs
from slicebound.plan.builder import Builder
from slicebound.plan.judging import Judging
from slicebound.plan.parts import Part
from slicebound.records import Selection
from slicebound.stages import estimate_mi, evaluate_ensemble, sample_projection, train_ensemble
from slicebound.stages.evaluate_ensemble import Surrogate
from slicebound.stages.problem import ProblemSpec
from slicebound.tables.cell import CellFiles, SurrogateFiles

Span = tuple[int, int]


@dataclass(frozen=True)
class PlannedCell:
    """`offset` says whether there is a w0. A surrogate has the samples of the d `seeded_as`."""

    shape: costs.Shape
    penalty: float | None
    learner: Part
    judging: Judging
    model: Part
    offset: bool
    seeded_as: int | None = None


def training_block(shape: costs.Shape, experiment: Experiment) -> int:
    return costs.training(shape, min(experiment.runs_per_projection, costs.SHARD_RUNS)).block()


def spans(start: int, stop: int, size: int) -> Iterator[Span]:
    return ((low, min(low + size, stop)) for low in range(start, stop, size))


class CellPlanner:
    """`config` is narrowed to the one combination that the cell belongs to."""

    def __init__(
        self, builder: Builder, config: Config, title: str, cell: PlannedCell, source: Part
    ) -> None:
        self.builder, self.add, self.config, self.title = builder, builder.add, config, title
        self.shape, self.penalty, self.learner = cell.shape, cell.penalty, cell.learner
        (self.experiment,) = config.experiments.values()
        self.offset, model = cell.offset, cell.model
        self.shards = list(spans(0, self.experiment.runs_per_projection, costs.SHARD_RUNS))
        self.trained: dict[Span, list[str]] = {}
        shape, loss, units = cell.shape, cell.judging.loss, cell.judging.units
        chosen = source.selection, model.selection, shape.kind
        self.problem = ProblemSpec(
            config.seed, *chosen, shape.d, shape.n, loss, units, cell.seeded_as
        )
        self.projection = Part("projection", Selection(shape.kind))
        sampling = Part("sampling", Selection(self.problem.sampling))
        self.parts = [source, model, self.projection, Part("loss", loss), sampling]
        self.datasets = [self.problem.dataset] if self.problem.dataset else []

    def plan(self, estimators: Sequence[Part], surrogates: Sequence["CellPlanner"]) -> CellFiles:
        """Add the cell's jobs, and return the names of their artifacts."""
        experiment, shape = self.experiment, self.shape
        ensembles, evaluations = [], []
        estimates: dict[str, list[str]] = {one.column: [] for one in experiment.estimators}
        for block, files in self._train_all():
            ensembles += files
            if experiment.grids or shape.learner.leaves_subspace:
                evaluations += [
                    self._evaluate(block, runs, file)
                    for runs, file in zip(self.shards, files, strict=True)
                ]
            for section, estimator in zip(experiment.estimators, estimators, strict=True):
                used = (block[0], min(block[1], section.num_projections or block[1]))
                estimates[section.column] += self._estimate(used, files, estimator, section)
        files_of_others = [self._surrogate(other) for other in surrogates]
        key = shape.d, shape.n, self.penalty, shape.kind
        return CellFiles(*key, ensembles, evaluations, estimates, files_of_others)

    def _train_all(self) -> Iterator[tuple[Span, list[str]]]:
        """Each block of projections, with a file for each shard of its runs."""
        size = training_block(self.shape, self.experiment)
        for block in spans(0, self.experiment.num_projections, size):
            self.trained[block] = [self._train(block, runs) for runs in self.shards]
            yield block, self.trained[block]

    def _surrogate(self, other: "CellPlanner") -> SurrogateFiles:
        """Its training reads nothing of this cell's, so either can change without the other."""
        found, asked = SurrogateFiles([], [], []), Variational(name="variational")
        estimator = Part("estimator", Selection(asked.name))
        for block, files in other._train_all():
            found.ensembles.extend(files)
            found.estimates.extend(other._estimate(block, files, estimator, asked))
            for own_block, own_files in self.trained.items():
                shared = max(block[0], own_block[0]), min(block[1], own_block[1])
                if shared[0] < shared[1]:
                    found.comparisons.extend(
                        self._compare(runs, own, other, Surrogate(other.problem, its, shared))
                        for runs, own, its in zip(self.shards, own_files, files, strict=True)
                    )
        return found

    def _compare(self, runs: Span, ensemble: str, other: "CellPlanner", drawn: Surrogate) -> str:
        block, count = drawn.projections, runs[1] - runs[0]
        cost = costs.comparison(self.shape, other.shape, count)
        needs = cost.needs(block[1] - block[0])
        held = sum(self.builder.jobs[name].stored_mb for name in (ensemble, drawn.ensemble))
        return self.add(
            "evaluation",
            evaluate_ensemble.Spec(self.problem, ensemble, [], 0, drawn),
            [*self.datasets, ensemble, drawn.ensemble],
            [*self.parts, *other.parts],
            title=f"{other._title(block)} disagreement",
            device=self.config.device
            if needs["seconds"] > gpu_costs.WORTH_A_GPU_SECONDS
            else "cpu",
            **needs | {"memory_mb": needs["memory_mb"] + 2 * held},
        ).name

    def _projection_file(self, number: int) -> str:
        sizes = (self.shape.kind, self.shape.model.size, self.shape.d)
        block = costs.projection_block(*sizes)
        start = number - number % block
        return self.add(
            "projection",
            sample_projection.Spec(self.config.seed, *sizes, (start, start + block)),
            (),
            [self.projection],
            title=f"{self.title} d={self.shape.d}",
            **costs.projection(*sizes).needs(block),
        ).name

    def _train(self, block: Span, runs: Span) -> str:
        files = [self._projection_file(number) for number in range(*block)]
        spec = train_ensemble.Spec(
            self.problem,
            projections=block,
            projection_files=files,
            runs=runs,
            offset=self.offset,
            trainer=self.learner.selection.name,
            train=self.learner.selection.options,
            threads=self.experiment.train.threads,
        )
        return self.add(
            "ensemble",
            spec,
            [*self.datasets, *files],
            [*self.parts, self.learner],
            title=self._title(block),
            device=self.config.device if self.shape.learner.wants_gpu else "cpu",
            gpu_work=gpu_costs.training(self.shape, runs[1] - runs[0], block[1] - block[0]),
            **costs.training(self.shape, runs[1] - runs[0]).needs(block[1] - block[0]),
        ).name

    def _evaluate(self, block: Span, runs: Span, ensemble: str) -> str:
        grids = self.experiment.grids
        # A pretrained model that ended on a grid was scored there already.
        scored = bool(self.shape.model.frozen and self.experiment.train.quantizer)
        cost = costs.evaluation(self.shape, runs[1] - runs[0], len(grids) - scored)
        needs = cost.needs(block[1] - block[0])
        on_gpu = self.shape.learner.wants_gpu and needs["seconds"] > gpu_costs.WORTH_A_GPU_SECONDS
        return self.add(
            "evaluation",
            evaluate_ensemble.Spec(self.problem, ensemble, grids, self.experiment.ramp_margin),
            [*self.datasets, ensemble],
            self.parts,
            title=self._title(block),
            device=self.config.device if on_gpu else "cpu",
            **needs,
        ).name

    def _estimate(self, block: Span, files: list[str], part: Part, asked: Common) -> Iterator[str]:
        shape, runs = self.shape, self.experiment.runs_per_projection
        indices = shape.n if asked.indices == "all" else min(asked.indices, shape.n)
        part, load = part.with_options(indices=indices), costs.workload(shape, runs, indices)
        work = asked.work(load)
        cost = costs.estimation(shape, load, work)
        stored = load.stored_mb * training_block(shape, self.experiment)
        for span in spans(*block, cost.block()):
            count = span[1] - span[0]
            needs = cost.needs(count)
            yield self.add(
                "information",
                estimate_mi.Spec(self.problem, part.selection, files, span),
                [*self.datasets, *files],
                [*self.parts, part],
                title=f"{self._title(span)} {part.selection.name}",
                device=self.config.device if work.gpu_steps else "cpu",
                gpu_work=gpu_costs.estimation(load, work, count),
                **needs | {"memory_mb": needs["memory_mb"] + stored},
            ).name

    def _title(self, block: Span) -> str:
        penalty = "" if self.penalty is None else f" penalty={self.penalty:g}"
        sizes = f"d={self.shape.d} n={self.shape.n}{penalty}"
        return f"{self.title} {sizes} projections {block[0]}-{block[1] - 1}"
