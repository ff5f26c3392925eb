"""Config names and the modules that implement them.

Parts are named by module path and loaded on demand, so that a job's digest covers the parts
it selects and no others. This file is in no digest: a registration recomputes nothing.
"""

from importlib import import_module
from types import ModuleType
from typing import Any

from slicebound.records import Selection

# Store folder -> the rule, and module of slicebound.stages, that fills it. In running order.
STAGES = {
    "dataset": "prepare_data",
    "features": "extract_features",
    "projection": "sample_projection",
    "ensemble": "train_ensemble",
    "evaluation": "evaluate_ensemble",
    "information": "estimate_mi",
    "tables": "aggregate_bounds",
    "figures": "plot_figures",
}

PARTS: dict[str, dict[str, str]] = {
    # load(**settings) -> Dataset. A reader of folders is a FolderReader too.
    "dataset": {
        "iris": "slicebound.data.bundled",
        "digits": "slicebound.data.bundled",
        "wine": "slicebound.data.bundled",
        "breast_cancer": "slicebound.data.bundled",
        "diabetes": "slicebound.data.bundled",
        "table": "slicebound.data.table.reader",
        "arrays": "slicebound.data.arrays",
        "idx": "slicebound.data.images.idx",
        "images": "slicebound.data.images.reader",
    },
    # build(device, **settings) -> Encoder
    "features": {
        "gabor": "slicebound.features.gabor",
        "transformers": "slicebound.features.pretrained",
        "custom": "slicebound.features.custom",
        "tokens": "slicebound.tuning.tokens",
    },
    # build(seed, n, **settings) -> Source
    "source": {
        "finite": "slicebound.data.finite",
        "gaussian_mean": "slicebound.data.synthetic.gaussian_mean",
        "linear_regression": "slicebound.data.synthetic.linear_regression",
        "two_gaussians": "slicebound.data.synthetic.two_gaussians",
        "custom": "slicebound.data.synthetic.custom",
    },
    # build(input_shape, classes, **settings) -> Model
    "model": {
        "mean": "slicebound.models.mean",
        "linear": "slicebound.models.linear",
        "logistic": "slicebound.models.logistic",
        "mlp": "slicebound.models.mlp",
        "zero_shot": "slicebound.models.zero_shot",
        "convnet": "slicebound.models.convnet",
        "custom": "slicebound.models.custom.module",
        "pretrained": "slicebound.tuning.network",
    },
    # sample(rng, size, d) -> factors, and build(factors, size, d, xp) -> Projection
    "projection": {
        "haar": "slicebound.projections.haar",
        "kronecker": "slicebound.projections.kronecker",
        "identity": "slicebound.projections.identity",
    },
    # build(**options) -> Loss
    "loss": {
        "zero_one": "slicebound.losses.zero_one",
        "squared": "slicebound.losses.squared",
        "ramp": "slicebound.losses.ramp",
        "clipped_squared": "slicebound.losses.clipped_squared",
        "bits_per_token": "slicebound.losses.bits_per_token",
    },
    # build() -> Sampling
    "sampling": {
        "iid": "slicebound.sampling.iid",
        "split": "slicebound.sampling.split",
        "all": "slicebound.sampling.whole",
        "supersample": "slicebound.sampling.supersample",
    },
    # build(**options) -> Learner
    "learner": {
        "mean": "slicebound.training.learners.mean",
        "linear": "slicebound.training.learners.least_squares",
        "logistic": "slicebound.training.learners.newton",
        "network": "slicebound.training.learners.network",
        "posterior": "slicebound.training.learners.posterior.learner",
        "noisy_mean": "slicebound.training.learners.noisy_mean",
        "principal": "slicebound.training.learners.principal.learner",
        "tuning": "slicebound.tuning.learner",
    },
    # estimate_ensemble(ensemble, indices, progress, **settings) -> EnsembleEstimate, or
    # estimate_ensembles, which takes and yields several
    "estimator": {
        "exact": "slicebound.information.exact",
        "crossfit": "slicebound.information.crossfit",
        "variational": "slicebound.information.variational",
        "mine": "slicebound.information.mine",
        "ksg": "slicebound.information.ksg",
        "custom": "slicebound.information.custom",
    },
    # FAMILY, a Family. The rows of bounds.csv come in this order.
    "bounds": {
        "information": "slicebound.tables.information_bounds",
        "gaussian_mean": "slicebound.tables.gaussian_mean_bounds",
        "regression": "slicebound.tables.regression_bounds",
        "supersample": "slicebound.tables.supersample_bounds",
        "fixed_pairs": "slicebound.tables.fixed_pair_bounds",
        "predictions": "slicebound.tables.prediction_bounds",
        "surrogate": "slicebound.tables.surrogate_bounds",
        "quantized": "slicebound.tables.quantized_bounds",
        "pac_bayes": "slicebound.tables.pac_bayes_bounds",
        "holdout": "slicebound.tables.holdout_bounds",
        "language": "slicebound.tables.language_bounds",
    },
    # KIND, a Kind: what the folder of such a certificate holds, and how it is checked
    "certificate": {
        "occam": "slicebound.certificates.occam",
        "pac_bayes": "slicebound.certificates.pac_bayes",
        "holdout": "slicebound.certificates.holdout",
        "holdout_test": "slicebound.certificates.holdout_test",
        "predictions": "slicebound.certificates.predictions",
        "transfer": "slicebound.certificates.transfer",
    },
}


def load(kind: str, name: str) -> ModuleType:
    return import_module(PARTS[kind][name])


def build(kind: str, selection: Selection, *arguments: Any) -> Any:
    """The part that its module's `build` makes of these arguments and the selection's options."""
    return load(kind, selection.name).build(*arguments, **selection.options)
