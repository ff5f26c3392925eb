"""The crossfit critic: linear in the features, plus a few tanh units if they help."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from slicebound.records import Array

HIDDEN = 12
LINEAR_STEPS = 25
HIDDEN_STEPS = 40
PATIENCE = 8
VALIDATION_SHARE = 0.25
FEATURE_LIMIT = 12.0
SCORE_LIMIT = 15.0
RIDGE = 1.0


@dataclass(frozen=True)
class Examples:
    """What a critic is fitted on: the features of m points for each run, (features, runs, m).

    `joint` and `product` have shape (runs, m), and each of their rows sums to 1. `joint` spreads
    its weight over the run's training points, and `product` over points that stand for fresh data.
    """

    features: Array
    joint: Array
    product: Array

    def __getitem__(self, runs: slice) -> "Examples":
        features = np.ascontiguousarray(self.features[:, runs])
        return Examples(features, self.joint[runs], self.product[runs])


class Critic:
    """A function of the features f that tells a run's training points from fresh ones.

    It is T(f) = βᵀf + vᵀ tanh(Wf + b). L-BFGS maximizes the Donsker-Varadhan objective, the mean
    over runs of Σ joint·T − log Σ product·exp T. `pairs` counts the training points of all the
    runs in `examples`; the more there are, the weaker the penalty on the parameters.
    """

    def __init__(self, examples: Examples, pairs: int, rng: np.random.Generator) -> None:
        flat = examples.features.reshape(len(examples.features), -1)
        self.center = flat.mean(axis=1)[:, None, None]
        self.scale = np.maximum(flat.std(axis=1), 1e-6)[:, None, None]
        self.ridge = RIDGE / pairs
        examples = Examples(self._inputs(examples.features), examples.joint, examples.product)
        count = len(examples.features)
        options = {"maxiter": LINEAR_STEPS, "ftol": 1e-7}
        self.parameters = self._fitted(np.zeros(count), examples, options=options)
        hidden = rng.standard_normal((HIDDEN, count)) / np.sqrt(count)
        start = np.concatenate([self.parameters, np.zeros(HIDDEN), hidden.ravel()])
        self._add_hidden_units(start, examples)

    def __call__(self, features: Array) -> Array:
        """T for features (features, runs, m): shape (runs, m)."""
        return _forward(self.parameters, self._inputs(features))[0].astype(np.float64)

    def _inputs(self, features: Array) -> Array:
        """Standardized and clipped features, and a constant 1."""
        scaled = ((features - self.center) / self.scale).clip(-FEATURE_LIMIT, FEATURE_LIMIT)
        return np.concatenate([scaled, np.ones_like(scaled[:1])], dtype=np.float32)

    def _add_hidden_units(self, start: Array, examples: Examples) -> None:
        """Train the tanh units too, and keep the step that scores best on runs set aside.

        If no step beats the linear critic there, the critic stays linear.
        """
        cut = max(1, round(VALIDATION_SHARE * len(examples.joint)))
        validation, training = examples[:cut], examples[cut:]
        record, waited = -_objective(self.parameters, validation), 0

        def check(intermediate_result: OptimizeResult) -> None:
            nonlocal record, waited
            loss = -_objective(intermediate_result.x, validation)
            waited += 1
            if loss < record:
                record, waited, self.parameters = loss, 0, intermediate_result.x.copy()
            if waited >= PATIENCE:
                raise StopIteration

        options = {"maxiter": HIDDEN_STEPS, "ftol": 0, "gtol": 0}
        self._fitted(start, training, callback=check, options=options)

    def _fitted(self, start: Array, examples: Examples, **control: Any) -> Array:
        return minimize(self._loss, start, (examples,), "L-BFGS-B", jac=True, **control).x

    def _loss(self, parameters: Array, examples: Examples) -> tuple[float, Array]:
        value, gradient = objective_and_gradient(parameters, examples)
        penalty = self.ridge * float(parameters @ parameters) / 2
        return penalty - value, self.ridge * parameters - gradient


def objective_and_gradient(parameters: Array, examples: Examples) -> tuple[float, Array]:
    """The objective of `Critic`, without its penalty, and the gradient of that objective.

    `parameters` is β alone for a linear critic, and otherwise β, v and [W, b] in one vector.
    """
    scores, hidden = _forward(parameters, examples.features)
    value, tilted = _donsker_varadhan(scores, examples)
    slope = ((examples.joint - tilted) * (np.abs(scores) < SCORE_LIMIT) / len(scores)).ravel()
    inputs = examples.features.reshape(len(examples.features), -1)
    slope = slope.astype(inputs.dtype)
    parts = [inputs @ slope]
    if hidden is not None:
        outer = parameters[len(inputs) : len(inputs) + HIDDEN, None]
        parts.append(hidden @ slope)
        squared = np.square(hidden, out=hidden)
        parts.append((outer * (parts[0] - squared @ (inputs * slope).T)).ravel())
    return value, np.concatenate(parts, dtype=np.float64)


def _objective(parameters: Array, examples: Examples) -> float:
    return _donsker_varadhan(_forward(parameters, examples.features)[0], examples)[0]


def _forward(parameters: Array, features: Array) -> tuple[Array, Array | None]:
    inputs = features.reshape(len(features), -1)
    linear, outer, inner = np.split(
        parameters.astype(inputs.dtype), [len(inputs), len(inputs) + HIDDEN]
    )
    scores, hidden = linear @ inputs, None
    if outer.size:
        hidden = inner.reshape(HIDDEN, -1) @ inputs
        scores += outer @ np.tanh(hidden, out=hidden)
    return scores.reshape(features.shape[1:]).clip(-SCORE_LIMIT, SCORE_LIMIT), hidden


def _donsker_varadhan(scores: Array, examples: Examples) -> tuple[float, Array]:
    tilted = examples.product * np.exp(scores)
    totals = tilted.sum(axis=1, keepdims=True, dtype=np.float64)
    joint = (examples.joint * scores).sum(axis=1, dtype=np.float64)
    return float((joint - np.log(totals[:, 0])).mean()), tilted / totals.astype(tilted.dtype)
