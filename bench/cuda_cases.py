"""Small experiments, run by the workflow's own stages without the workflow."""

from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import numpy as np

from slicebound.models.regressor import Units
from slicebound.records import Arrays, Selection, Settings
from slicebound.stages import sample_projection, train_ensemble
from slicebound.stages.context import Context
from slicebound.stages.problem import Problem, ProblemSpec

TABLE = Selection("finite", {"dataset": "table"})
SQUARED = Selection("squared")
IRIS_NETWORK = Selection("mlp", {"hidden": [100, 100]})
SMALL_NETWORK = Selection("mlp", {"hidden": [16, 16]})
LINEAR = Selection("mlp", {"hidden": []})
CONVNET = Selection("convnet", {"channels": [8, 16], "kernel": 3, "pool": 4})
# Few steps, since training amplifies the rounding by which two devices differ.
BRIEFLY = {"epochs": 3, "batch_size": 16, "learning_rate": 0.05}


def made_up(shape: tuple[int, ...], classes: int, rows: int = 150) -> Arrays:
    """A table of Gaussian classes, as `prepare_data` stores one. With no classes, y is a number."""
    rng = np.random.default_rng(0)
    labels = np.arange(rows) % max(classes, 2)
    x = rng.standard_normal((max(classes, 2), *shape))[labels] + rng.standard_normal((rows, *shape))
    y = labels if classes else x.reshape(rows, -1).mean(axis=1)
    return {"x": x, "y": y, "class_names": np.arange(classes)}


def own(name: str, **options: bool) -> Selection:
    factory = f"{Path(__file__).with_name('cuda_models.py')}:{name}"
    return Selection("custom", {"factory": factory, "conventions": 2} | options)


@dataclass(frozen=True)
class Case:
    """One cell of an experiment. Without a `d`, the model is not sliced."""

    model: Selection
    train: Settings
    learner: str = "network"
    table: Arrays = field(default_factory=lambda: made_up((8,), 3))
    source: Selection = TABLE
    loss: Selection = field(default_factory=lambda: Selection("zero_one"))
    d: int | None = 6
    n: int = 40
    kind: str = "haar"
    offset: bool = False
    runs: int = 5

    def problem(self) -> Problem:
        return Problem(self._spec(self.d or 0), lambda _: self.table)

    def job(self, projection: int = 0) -> tuple[train_ensemble.Spec, dict[str, Arrays]]:
        """What `train_ensemble` is asked for, and the files that it reads."""
        size, span = self.problem().model.size, (projection, projection + 1)
        problem = self._spec(self.d or size)
        theta = sample_projection.Spec(0, problem.projection, size, problem.d, span)
        files = {"table": self.table, "theta": sample_projection.run(theta, Context(dict))}
        spec = train_ensemble.Spec(
            problem, span, ["theta"], (0, self.runs), self.offset, self.learner, self.train, 1
        )
        return spec, files

    def ensemble(self, device: str, projection: int = 0) -> Arrays:
        spec, files = self.job(projection)
        # Coding the predictions needs SciPy, and takes place on the CPU whatever the device.
        with patch.object(train_ensemble, "coded", return_value={}):
            return train_ensemble.run(spec, Context(files.__getitem__, device))

    def _spec(self, d: int) -> ProblemSpec:
        units = Units(0, 1) if self.loss.name == "clipped_squared" else None
        kind = self.kind if self.d else "identity"
        return ProblemSpec(0, self.source, self.model, kind, d, self.n, self.loss, units)


def posterior(covariance: str) -> Settings:
    return BRIEFLY | {"posterior": {"covariance": covariance}}


REGRESSION = {"table": made_up((8,), 0), "loss": Selection("clipped_squared", {"error_scale": 2})}
MEAN = {"source": Selection("gaussian_mean", {"dim": 8, "sigma": 1}), "loss": SQUARED}
DESIGN = {"source": Selection("linear_regression", {"dim": 8, "sigma": 1}), "loss": SQUARED}
GRID = {"levels": 16, "range": 2, "epochs": 1}

CASES = {
    "mlp": Case(SMALL_NETWORK, BRIEFLY),
    "mlp, SGD and decay": Case(SMALL_NETWORK, BRIEFLY | {"optimizer": "sgd", "weight_decay": 0.1}),
    "mlp, Kronecker and offset": Case(SMALL_NETWORK, BRIEFLY, kind="kronecker", offset=True),
    "mlp, unsliced": Case(LINEAR, BRIEFLY, d=None),
    "mlp, penalty": Case(SMALL_NETWORK, BRIEFLY | {"penalty": 1.0}),
    "mlp, quantizer-aware": Case(SMALL_NETWORK, BRIEFLY | {"quantizer": GRID}),
    "mlp, regression": Case(SMALL_NETWORK, BRIEFLY, **REGRESSION),
    "convnet": Case(CONVNET, BRIEFLY, table=made_up((1, 12, 12), 3), offset=True),
    "zero_shot": Case(Selection("zero_shot", {"weight": 1.0}), BRIEFLY),
    "custom, attention": Case(own("Attention"), BRIEFLY, offset=True, runs=3),
    "custom, LSTM": Case(own("Recurrent", one_at_a_time=True), BRIEFLY, offset=True, runs=3),
    "posterior, full": Case(SMALL_NETWORK, posterior("full"), "posterior"),
    "posterior, diagonal": Case(SMALL_NETWORK, posterior("diagonal"), "posterior"),
    "principal": Case(LINEAR, posterior("principal"), "principal", d=None),
    "principal, sliced": Case(LINEAR, posterior("principal"), "principal"),
    "principal, regression": Case(LINEAR, posterior("principal"), "principal", **REGRESSION),
    # These four are fitted by NumPy, and must be unmoved by being offered a device.
    "logistic, Newton": Case(
        Selection("logistic", {"ridge": 0.01}), {}, "logistic", made_up((8,), 2)
    ),
    "least squares": Case(Selection("linear"), {}, "linear", **DESIGN),
    "mean": Case(Selection("mean"), {}, "mean", **MEAN),
    "noisy mean": Case(Selection("mean"), {"noise": 0.1}, "noisy_mean", **MEAN),
}
