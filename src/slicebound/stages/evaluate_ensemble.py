"""Score a stored ensemble's projected and quantized networks, or compare it with a surrogate."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from slicebound.bounds.quantization import rounding_error
from slicebound.bounds.rate_distortion import mlp_lipschitz
from slicebound.claims.outcomes import predicted_classes
from slicebound.losses.ramp import Ramp
from slicebound.models.model import Model, ReluNetwork
from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Arrays, Points
from slicebound.stages import certified_run
from slicebound.stages.context import Context
from slicebound.stages.measure import Trial, trials
from slicebound.stages.problem import Problem, ProblemSpec
from slicebound.store.layout import CERTIFIED, concatenated, of_projection, prefixed, stacked
from slicebound.tables.runs import by_run
from slicebound.training.quantizer import Grid, Range


@dataclass(frozen=True)
class Surrogate:
    """An ensemble with the same samples, and the half-open range of projections to compare."""

    problem: ProblemSpec
    ensemble: str
    projections: tuple[int, int]


@dataclass(frozen=True)
class Spec:
    """`grids` lists each quantizer's levels and range, and `margin` is the ramp loss's.

    With a `surrogate`, the job measures the disagreement with that, and nothing else.
    """

    problem: ProblemSpec
    ensemble: str
    grids: list[tuple[int, Range]]
    margin: float
    surrogate: Surrogate | None = None


def run(spec: Spec, context: Context) -> Arrays:
    """Arrays (projection, run, ...), named predictor/loss/quantity or predictor/quantity."""
    problem = Problem(spec.problem, context.read)
    problem.use(context.device)
    ensemble = context.read(spec.ensemble)
    problem.recall(ensemble)
    grids = [Grid(*grid) for grid in spec.grids]
    numbers, runs = ensemble["projections"], ensemble["runs"]
    if surrogate := spec.surrogate:
        other, drawn = Problem(surrogate.problem, context.read), context.read(surrogate.ensemble)
        other.use(context.device)
        numbers = np.arange(*surrogate.projections)
    else:
        context = problem.follow(context, len(numbers) * len(runs) * len(grids))
    parts = []
    certified: Arrays = {}
    for place, number in enumerate(numbers.tolist()):
        stored = of_projection(ensemble, number)
        subspace, samples = problem.subspace(stored), problem.samples(number, runs, stored)
        chunks = []
        for part, trial in trials(problem, number, runs, samples):
            if surrogate:
                others = other.weights(of_projection(drawn, number), part)
                weights = problem.weights(stored, part)
                chunks.append(_disagreement(trial, weights, other.model, others))
            else:
                chunks.append(Evaluation(trial, subspace, stored, part, spec.margin).arrays(grids))
            context.part(place, len(numbers))(min(1, part.stop / len(runs)))
        parts.append(concatenated(chunks))
        for grid in grids if number == runs[0] == 0 else ():
            centers: Array = grid.rounded(stored["weights"][0]).astype(problem.model.dtype)
            own = certified_run.measured(problem, subspace.certified_weights(centers), samples[0])
            certified |= prefixed(f"{CERTIFIED}quantized_{grid.levels}/", own)
    return stacked(parts) | {"projections": numbers, "runs": runs} | certified


def _disagreement(trial: Trial, weights: Array, other: Model, others: Array) -> Arrays:
    """The risks, with a class other than the surrogate's in place of an error. No label is read."""

    def differs(points: Points) -> Array:
        own = predicted_classes(trial.model.outputs(weights, points))
        its = predicted_classes(other.outputs(others, points))
        # A prediction that is not finite is an error, so it agrees with nothing.
        return ((own != its) | (own < 0)).astype(np.uint8)

    risks = by_run(trial.measure(differs))
    return {name: risks[name] for name in ("train_risk", "test_risk")}


class Evaluation:
    """A chunk of trained networks W = V + r, with V = w0 + Θw′."""

    def __init__(
        self, trial: Trial, subspace: Subspace, stored: Arrays, runs: slice, margin: float
    ) -> None:
        self.trial, self.subspace = trial, subspace
        self.model, self.loss = trial.model, trial.loss
        self.coordinates, self.has_residual = stored["weights"][runs], "residual" in stored
        self.trained = self.projected = subspace.weights(self.coordinates)
        self.distance = np.zeros(len(self.coordinates))
        if self.has_residual:
            self.trained = self.projected + stored["residual"][runs]
            self.distance = np.linalg.norm(stored["residual"][runs].astype(np.float64), axis=1)
        # A Lipschitz constant needs a loss without jumps, a ReLU network, and bounded inputs.
        self.gradual = Ramp(margin) if self.loss.counts_errors else self.loss
        table, network, self.relu_network = trial.source.population, self.model.for_learner(), None
        if table is not None and isinstance(network, ReluNetwork) and self.gradual.slope < np.inf:
            self.relu_network = network
            self.radius = np.linalg.norm(table.pool_x.reshape(*table.shape, -1), axis=1).max()
            self.trained_norms = network.layer_norms(self.trained)

    def arrays(self, grids: list[Grid]) -> Arrays:
        arrays: Arrays = {}
        if self.relu_network is not None and self.gradual is not self.loss:
            ramp = self.trial.measure(partial(self.gradual.values, self.model, self.trained))
            arrays |= prefixed("trained/ramp/", by_run(ramp))
        if self.has_residual:
            arrays |= prefixed("projected/", self._projected())
        for grid in grids:
            arrays |= prefixed(f"quantized_{grid.levels}/", self._quantized(grid))
        return arrays

    def _projected(self) -> Arrays:
        def difference(points: Points) -> Array:
            first, second = (
                self.loss.values(self.model, one, points) for one in (self.trained, self.projected)
            )
            # Not a plain difference, which would wrap around for unsigned losses.
            return np.maximum(first, second) - np.minimum(first, second)

        change = self.trial.measure(difference)
        return (
            prefixed(f"{self.loss.name}/", self._risks(self.projected))
            | {
                "train_change": change["train_loss"].mean(axis=1),
                "test_change": change["test_risk"],
            }
            | self._lipschitz(self.projected, self.distance)
        )

    def _quantized(self, grid: Grid) -> Arrays:
        quantizer = grid.quantizer(self.coordinates)
        symbols = quantizer.symbols(self.coordinates)
        centers = quantizer.decode(symbols)
        weights = self.subspace.weights(centers.astype(self.model.dtype))
        # The theorem's ε√d/2 assumes no clipping, so a clipped run pays its real distance.
        moved = np.linalg.norm(self.coordinates - centers, axis=1)
        farthest = np.ravel(rounding_error(self.subspace.d, quantizer.step))
        distance = self.distance + np.maximum(moved, farthest)
        return (
            prefixed(f"{self.loss.name}/", self._risks(weights))
            | {"symbols": symbols, "code_length": grid.code_length(symbols)}
            | ({"fitted_range": quantizer.range[:, 0]} if grid.is_fitted else {})
            | self._lipschitz(weights, distance)
        )

    def _risks(self, weights: Array) -> Arrays:
        return by_run(self.trial.reported(weights), paired=self.loss.largest == 1)

    def _lipschitz(self, other: Array, distance: Array) -> Arrays:
        """The gradual loss's constant between W and `other`, from norms that hold for both."""
        if self.relu_network is None:
            return {}
        spectral, bias = np.maximum(self.trained_norms, self.relu_network.layer_norms(other))
        slope = self.gradual.slope * self.model.output_scale
        constant = slope * mlp_lipschitz(spectral, bias, self.radius)
        return {"lipschitz": constant, "distance": np.where(np.isnan(distance), np.inf, distance)}
