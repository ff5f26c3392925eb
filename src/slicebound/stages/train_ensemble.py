"""Train one shard of runs for each projection of a block, and score them."""

from dataclasses import astuple, dataclass
from functools import lru_cache, partial

import numpy as np

from slicebound import registry, seeding
from slicebound.data.source import PARTS
from slicebound.models.adapted import Adapted
from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Arrays, Points, Selection, Settings, diverged
from slicebound.sampling.listing import coded, listed
from slicebound.sampling.whole import WholeTable
from slicebound.stages import certified_run
from slicebound.stages.context import Context
from slicebound.stages.measure import trials
from slicebound.stages.problem import Problem, ProblemSpec
from slicebound.store.layout import (
    CERTIFIED,
    EXTRAS,
    FACTORS,
    SCORES,
    UNTUNED,
    concatenated,
    of_projection,
    prefixed,
    stacked,
)
from slicebound.tables.runs import by_run
from slicebound.training.learner import Learner, Sizes
from slicebound.training.task import Task, Trained


@dataclass(frozen=True)
class Spec:
    """`projections` and `runs` are half-open ranges of their numbers.

    Attributes:
        projection_files: for each projection, the artifact that holds its Θ.
        offset: whether the subspace passes through an initialization w0, and not through 0.
        trainer, train: the learner's name, and its options.
    """

    problem: ProblemSpec
    projections: tuple[int, int]
    projection_files: list[str]
    runs: tuple[int, int]
    offset: bool
    trainer: str
    train: Settings
    threads: int


def run(spec: Spec, context: Context) -> Arrays:
    problem = Problem(spec.problem, context.read)
    device = problem.use(context.device)
    learner: Learner = registry.build("learner", Selection(spec.trainer, spec.train))
    numbers, runs, model = np.arange(*spec.projections), np.arange(*spec.runs), problem.model
    effort = learner.effort(Sizes(spec.problem.d, spec.problem.n, model.size, 0, 0, 0))
    context = problem.follow(context, len(numbers) * len(runs), effort.passes)
    read = lru_cache(maxsize=1)(context.read)
    parts, certified = [], {}
    for place, number in enumerate(numbers.tolist()):
        factors = of_projection(read(spec.projection_files[place]), number)
        stored: Arrays = {
            FACTORS + name: factor.astype(model.dtype) for name, factor in factors.items()
        }
        if spec.offset:
            rng = seeding.generator(spec.problem.seed, "offset", spec.problem.d, number)
            stored["offset"] = model.initial_weights(rng)
        streams, samples = problem.streams(number), problem.draw(number, runs)
        task = Task(
            model.for_learner(),
            problem.subspace(stored),
            model.points_for_learner(samples),
            streams.each("training", runs),
            device,
            context.part(place, len(numbers)),
            streams,
            context.checkpoint,
        )
        trained = learner.train(task)
        stored |= {"weights": trained.coordinates} | prefixed(EXTRAS, trained.extras)
        stored |= {} if trained.residual is None else {"residual": trained.residual}
        parts.append(stored | _scored(problem, number, runs, samples, stored))
        if number == runs[0] == 0:
            certified = _certified(problem, task.subspace, trained, samples[0])
    facts = _facts(problem) | prefixed(SCORES, model.scores() if isinstance(model, Adapted) else {})
    return stacked(parts) | {"projections": numbers, "runs": runs} | facts | certified


def _certified(problem: Problem, subspace: Subspace, trained: Trained, sample: Points) -> Arrays:
    weights = subspace.certified_weights(trained.coordinates[0])
    weights = weights if trained.residual is None else weights + trained.residual[0]
    arrays = prefixed("trained/", certified_run.measured(problem, weights, sample))
    if isinstance(source := problem.source(0), WholeTable) and len(source.rows.reserved):
        arrays["reserved_rows"] = source.rows.reserved
    return prefixed(CERTIFIED, arrays | prefixed("frozen/", problem.model.frozen()))


def _scored(problem: Problem, number: int, runs: Array, samples: Points, stored: Arrays) -> Arrays:
    weights, scores = partial(problem.weights, stored), []
    for part, trial in trials(problem, number, runs, samples):
        chunk = weights(part)
        observed = problem.sampling.observe(trial.source, problem.model, chunk, trial.samples)
        observed |= listed(trial.source, problem.model, chunk, trial.samples)
        if isinstance(problem.model, Adapted):
            untuned = by_run(trial.reported(np.zeros_like(chunk)))
            observed |= prefixed(f"{UNTUNED}{problem.loss.name}/", untuned)
        scores.append(trial.reported(chunk) | observed | {"diverged": diverged(chunk)})
    arrays = concatenated(scores) | problem.describe(samples)
    problem.model.verify(weights, samples, arrays["train_loss"], problem.loss.values)
    return arrays | coded(arrays, problem.law.classes)


def _facts(problem: Problem) -> Arrays:
    """What the tables need to know of the data. docs/store.md describes each."""
    source = problem.source(0)
    facts = {
        "constant_risk": np.array([problem.loss.constant_risk(source.targets)]),
        "test_size": np.array([source.test_size], float),
        "repeated_share": np.array([source.repeated_share()]),
    }
    copies = {part: source.copies(part) for part in PARTS}
    if source.originals("train") is not None:
        facts["copies"] = np.array([*map(astuple, copies.values())], np.int64)
    for part, points in source.unseen_parts.items():
        size, constant = points.shape[0], problem.loss.constant_risk(points.y)
        facts |= {
            "test_set" if part == "test" else part: np.array(
                [size, constant, copies[part].count / size]
            ),
            f"{part}_rows": points.rows,
            f"{part}_targets": points.y,
            f"{part}_originals": np.asarray(source.originals(part)),
            "class_names": problem.law.class_names,
        }
    return facts
