"""The jobs of one combination of a sweep, up to its tables. Without a sweep there is one."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from slicebound import registry
from slicebound.config.combinations import NEEDS_UNSEEN_ROWS
from slicebound.config.load import refusal
from slicebound.config.schema import Config, Variant
from slicebound.execution.jobs import Job
from slicebound.plan import costs
from slicebound.plan.builder import Builder
from slicebound.plan.cell import CellPlanner, PlannedCell, training_block
from slicebound.plan.inspection import Inspection
from slicebound.plan.parts import Part
from slicebound.plan.planned import PlannedVariant
from slicebound.plan.surrogate import surrogates
from slicebound.records import Selection
from slicebound.sampling import listing
from slicebound.stages import aggregate_bounds, extract_features, prepare_data
from slicebound.tables.cell import CellFiles
from slicebound.tables.family import applicable, families
from slicebound.tables.study import CertificateTerms, StudiedSource, Study


class VariantPlanner:
    def __init__(self, config: Config, name: str, variant: Variant, cache: Path) -> None:
        self.config, self.name = config.narrowed(name, variant), name
        self.experiment, self.values = variant.experiment, variant.values
        self.title = " ".join([name, *(f"{key}={text}" for key, text in self.values.items())])
        self.found = Inspection(self.config, name, cache, variant.values)

    def cells(self) -> Iterator[PlannedCell]:
        found = self.found
        for d, n, penalty in product(
            sorted(found.kinds), found.sample_sizes, self.experiment.penalties
        ):
            chosen = self.experiment.model.learner(self.experiment.train, penalty)
            learner = registry.build("learner", chosen)
            facts = found.data_facts, found.model_facts
            shape = costs.Shape(*facts, found.kinds[d], d, n, learner, self.config.kernels)
            shape = replace(shape, listed=self._listed(n))
            model, offset = found.model, self.experiment.projection.offset
            yield PlannedCell(shape, penalty, Part("learner", chosen), found.judging, model, offset)

    def _listed(self, n: int) -> int:
        facts = self.found.data_facts
        points = self.experiment.sampling.candidates(facts.rows or 0, n) if facts.classes else 0
        return points if listing.fits(points, n) else 0

    def count_training_jobs(self) -> int:
        """By arithmetic alone, so that an absurd sweep is refused without being listed."""
        shards = -(-self.experiment.runs_per_projection // costs.SHARD_RUNS)
        blocks = (training_block(cell.shape, self.experiment) for cell in self.cells())
        return sum(shards * -(-self.experiment.num_projections // block) for block in blocks)

    def plan(self, builder: Builder) -> PlannedVariant:
        """Add every job."""
        found, source = self.found, self._source(builder)
        cells = []
        for cell in self.cells():
            others = [
                CellPlanner(builder, self.config, f"{self.title} {name} surrogate", one, source)
                for name, one in surrogates(self.experiment, cell).items()
            ]
            planner = CellPlanner(builder, self.config, self.title, cell, source)
            cells.append(planner.plan(found.estimators, others))
        study, runs = self._study(self._subgroups(builder)), self.experiment.runs_per_projection
        reasons = (
            one.left_out(study, n, runs) for one in families(study) for n in found.sample_sizes
        )
        found.notes += filter(None, reasons)
        return PlannedVariant(
            self.values,
            self.experiment.model_dump(exclude={"sweep"}),
            cells,
            self._tables(builder, study, cells).name,
            found.size,
            found.data_facts.input_shape,
            found.data_facts.classes,
            found.certificates,
            study.loss,
            study.exact,
            study.rows,
        )

    def _source(self, builder: Builder) -> Part:
        """A table is stored first, and is then the source."""
        data, chance = self.found.data, self.experiment.data.traits.label_noise
        if data.kind == "dataset":
            noise = prepare_data.LabelNoise(chance, self.config.seed) if chance else None
            spec = prepare_data.Spec(
                data.selection.name, **data.selection.options, label_noise=noise
            )
            # Unless the split decides the encoding, all splits share one stored table.
            facts = self.found.table_facts
            if not (facts.has_categories or (spec.standardize and facts.features)):
                spec = replace(spec, division=None)
            needs = costs.dataset(self.found.table_facts).needs(1)
            dataset = builder.add("dataset", spec, (), [data], title=self.name, **needs)
            table = self._encoded(builder, dataset.name)
            data = Part("source", Selection("finite", {"dataset": table}))
            shares = {"holdout": self.experiment.holdout, "reserve": self.experiment.reserve}
            data = data.with_options(**{key: share for key, share in shares.items() if share})
        elif chance:
            data = data.with_options(label_noise=chance)
        return data.with_options(sampling=self.experiment.data.sampling)

    def _encoded(self, builder: Builder, dataset: str) -> str:
        """The table that the model sees: `dataset` itself, or its features."""
        found, section = self.found, self.experiment.features or self.experiment.train
        if (encoder := found.features) is None:
            return dataset
        spec = extract_features.Spec.of(dataset, encoder.selection, section.threads)
        parts, cost = [encoder], costs.features(found.feature_facts)
        if self.experiment.pretrained:
            spec, parts = replace(spec, model=found.model.selection), [encoder, found.model]
            cost = costs.untuned(cost, found.feature_facts.rows, found.model_facts)
        return builder.add(
            "features",
            spec,
            [dataset],
            parts,
            title=f"{self.title} {encoder.selection.name}",
            device=self.config.device,
            **cost.needs(1),
        ).name

    def _subgroups(self, builder: Builder) -> str | None:
        """The table is read once more for them, so that no other job depends on `by`."""
        if not ((asked := self.experiment.certificate) and asked.by):
            return None
        data = self.found.data
        reader = data.selection.options["reader"] | {"by": asked.by}
        spec = prepare_data.Spec(data.selection.name, reader, False, 0, 1)
        needs = costs.dataset(self.found.table_facts).needs(1)
        return builder.add("dataset", spec, (), [data], title=f"{self.name} by", **needs).name

    def _study(self, subgroups: str | None) -> Study:
        experiment, data = self.experiment, self.experiment.data
        law = data.name if self.found.rows is None else "finite"
        source = StudiedSource(law, data.sampling, data.traits.dim, data.traits.sigma)
        terms, kinds = None, self.found.certificates
        if asked := experiment.certificate:
            delta = asked.delta / len(kinds)
            target = data.traits.target if asked.per_class else None
            if target and "holdout" not in kinds:
                raise refusal(
                    [(f"experiments.{self.name}.certificate.per_class", NEEDS_UNSEEN_ROWS)]
                )
            tries = asked.options, asked.holdout_tries
            terms = CertificateTerms(delta, *tries, kinds, target, subgroups)
        study = Study(
            self.config.seed,
            source,
            self.found.rows,
            self.found.size,
            loss=data.loss.name,
            levels=[levels for levels, _ in experiment.grids],
            exact=sorted(one.column for one in experiment.estimators if one.side == "exact"),
            sides={one.column: one.side for one in experiment.estimators},
            noise=experiment.model.added_noise,
            certificate=terms,
            side_nats=self.found.judging.side_nats,
            classes=self.found.data_facts.classes,
            has_surrogate=experiment.surrogate is not None,
        )
        return replace(study, families=applicable(study))

    def _tables(self, builder: Builder, study: Study, cells: list[CellFiles]) -> Job:
        inputs = [name for cell in cells for name in cell.names]
        if study.certificate and study.certificate.subgroups:
            inputs.append(study.certificate.subgroups)
        parts = [Part("bounds", Selection(family)) for family in study.families]
        parts += [*losses(study.loss), Part("sampling", Selection(study.source.sampling))]
        cost = costs.aggregation(
            (cell.shape for cell in self.cells()),
            self.experiment.num_projections,
            self.experiment.runs_per_projection,
            len(self.experiment.estimators),
        )
        spec = aggregate_bounds.Spec(study, cells)
        return builder.add("tables", spec, inputs, parts, title=self.title, **cost.needs(1))


def losses(loss: str) -> list[Part]:
    """Those that rows can speak of: Lipschitz bounds use the ramp in place of an error rate."""
    return [Part("loss", Selection(name)) for name in (loss, "ramp")]
