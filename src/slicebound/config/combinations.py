"""Settings that are each valid, but make no sense together."""

from collections import Counter
from collections.abc import Iterator

from slicebound import registry
from slicebound.config.data import Finite, Table
from slicebound.config.estimators import Variational
from slicebound.config.features import CustomFeatures, Transformers
from slicebound.config.learner import Train
from slicebound.config.schema import Experiment

Problems = Iterator[tuple[str, str]]
"""The key at fault, and what to do about it."""

NEEDS_UNSEEN_ROWS = (
    "needs rows that training never saw; set certificate.holdout, or give a test set, under "
    "sampling: all"
)


def problems(experiment: Experiment, offered: int) -> Problems:
    """`offered` counts the certificates of one kind in the experiment's whole sweep."""
    for check in (
        _features,
        _model,
        _tuning,
        _language,
        _regression,
        _sampling,
        _estimators,
        _surrogate,
        _quantization,
    ):
        yield from check(experiment)
    yield from _certificate(experiment, offered)


def _features(experiment: Experiment) -> Problems:
    data, features, model = experiment.data, experiment.features, experiment.model
    names = isinstance(features, Transformers) and features.class_names
    if model.needs_class_names and not names:
        yield "model", f"{model.name} needs features: {{name: transformers, class_names: true}}"
    if names and (data.is_regression or not data.traits.text):
        yield "features.class_names", "needs classes, and a column of text in data.text; remove it"
    if features is None:
        return
    if not isinstance(data, Finite):
        yield "features", f"are stored for the rows of a file, and {data.name} generates its points"
        return
    takes_pixels = not (isinstance(features, CustomFeatures) or data.has_columns)
    if takes_pixels and (data.standardize or data.center or data.traits.tokens):
        fix = "remove standardize, center and tokens"
        yield "data", f"{features.name} takes pixels from 0 to 1; {fix}"


def _model(experiment: Experiment) -> Problems:
    data, section, model = experiment.data, experiment.model, experiment.model.name
    if data.is_solved and model != data.usual_model.name:
        yield "model", f"{data.name} needs the model {data.usual_model.name}, not {model}"
    if not (data.is_solved or data.is_regression or section.classifies):
        yield "model", f"{data.name} has class labels, so use logistic, mlp, convnet or custom"
    if data.traits.tokens and not (section.takes_tokens or experiment.features):
        yield (
            "model",
            f"{model} would read tokens as quantities; use a custom model with an nn.Embedding, "
            "or remove data.tokens",
        )
    if experiment.in_principal_axes and not section.is_linear:
        yield (
            "train.posterior.covariance",
            "principal needs a linear model; use model: {name: mlp, hidden: []}, or another "
            "covariance",
        )
    if not section.is_network:
        if experiment.train.posterior:
            other = "model.noise" if model == "mean" else "a network, such as mlp with hidden: []"
            yield "train.posterior", f"{model} is fitted exactly; to draw the weights, use {other}"
        elif experiment.train != Train():
            yield "train", f"{model} is fitted exactly and takes no training settings; remove them"
        if experiment.projection.offset:
            yield "projection.offset", f"{model} has no initialization to offset by; remove it"


def _tuning(experiment: Experiment) -> Problems:
    data, train = experiment.data, experiment.train
    if train.steps and (train.posterior or train.penalty or not experiment.pretrained):
        yield "train.steps", "is for a pretrained model without a posterior or penalty; use epochs"
    others = train.posterior, train.penalty, train.weight_decay, data.is_language
    if train.optimizer == "newton" and (any(others) or not experiment.pretrained):
        yield (
            "train.optimizer",
            "newton is for a pretrained classifier without a posterior, penalty or weight_decay; "
            "use adam",
        )
    grid = train.quantizer
    if grid and grid.nonzero and not (experiment.pretrained and grid.levels % 2):
        yield "train.quantizer.nonzero", "needs a pretrained model, and an odd number of levels"
    if not experiment.pretrained:
        return
    if not data.traits.text:
        yield "data.text", "is missing; a pretrained model reads a table's column of text"
    if experiment.features:
        yield "features", "are not for a pretrained model, which reads the text itself; remove them"
    if data.is_regression:
        yield "data.task", "a pretrained model predicts a class or a text, and no number"


def _language(experiment: Experiment) -> Problems:
    data, train, model = experiment.data, experiment.train, experiment.pretrained
    if not isinstance(data, Table):
        return
    if not data.is_language:
        if data.target is None:
            yield "data.target", "is missing; add it"
        return
    if model is None:
        yield "model", "task: language needs {name: pretrained, model: ...}, with a causal model"
    if not experiment.sampling.trains_once:
        yield "data.sampling", "must be all under task: language; remove it"
    asked = experiment.certificate
    for key, is_set in {
        "data.target": data.target,
        "data.label_noise": data.label_noise,
        "data.missing": data.missing == "drop",
        "model.prompt": model and model.prompt,
        "train.posterior": train.posterior,
        "train.penalty": train.penalty,
        "certificate.per_class": asked and asked.per_class,
        "certificate.by": asked and asked.by,
    }.items():
        if is_set:
            yield key, "does not go with task: language, which models every text; remove it"


def _regression(experiment: Experiment) -> Problems:
    data, traits = experiment.data, experiment.data.traits
    if not data.is_regression:
        if traits.error_scale:
            yield "data.error_scale", "is only used with task: regression; set that, or remove it"
        return
    if not experiment.model.is_network:
        yield "model", "a regression needs mlp, convnet or custom; mlp with hidden: [] is linear"
    for key, value in (("label_noise", traits.label_noise), ("classes", traits.classes)):
        if value:
            yield f"data.{key}", "is about classes, and a regression has none; remove it"
    if experiment.sampling.trains_once and not traits.error_scale:
        yield (
            "data.error_scale",
            "is missing; a certificate needs a loss that was chosen without the rows, so give the "
            "size of an error that counts as wholly wrong, in the target's units",
        )


def _sampling(experiment: Experiment) -> Problems:
    if not experiment.sampling.trains_once:
        if experiment.n is None:
            yield "n", "is missing; give the sample size, such as n: 100"
        return
    for key in ("num_projections", "runs_per_projection"):
        if getattr(experiment, key) != 1:
            yield key, "must be 1 under sampling: all, which trains once; remove it"
    if experiment.estimators:
        yield "estimators", "one training set reveals no information under sampling: all; use []"


def _estimators(experiment: Experiment) -> Problems:
    labels = Counter(estimator.column for estimator in experiment.estimators)
    once = experiment.sampling.trains_once
    for estimator in experiment.estimators:
        if labels[estimator.column] > 1:
            yield "estimators", f"lists {estimator.column} twice; remove one, or give it a label"
        if estimator.needs_posterior and not experiment.draws_weights:
            yield (
                "estimators",
                f"{estimator.name} needs a learner that draws its weights at random, and this one "
                "is deterministic; add train: {posterior: {}} for a network or model.noise for the "
                "mean, or use crossfit",
            )
        if estimator.side == "exact" and experiment.data.sampling != "iid":
            yield "estimators", "exact has a formula only under sampling: iid; use crossfit"
        if estimator.side == "exact" and not experiment.data.is_solved:
            yield (
                "estimators",
                f"exact has no formula for {experiment.data.name}, only for gaussian_mean and "
                "linear_regression; use crossfit",
            )
        if not once and experiment.runs_per_projection < estimator.min_runs():
            yield (
                "runs_per_projection",
                f"{estimator.column} needs at least {estimator.min_runs()} runs, not "
                f"{experiment.runs_per_projection}; raise it, or set estimators: []",
            )


def _surrogate(experiment: Experiment) -> Problems:
    if (asked := experiment.surrogate) is None:
        return
    fewest = Variational(name="variational").min_runs()
    if not registry.load("loss", experiment.data.loss.name).build.counts_errors:
        yield "surrogate", "compares predicted classes, and this data has none; remove it"
    elif experiment.sampling.trains_once:
        yield (
            "surrogate",
            "bounds an average over many training sets, and sampling: all has one; remove it, or "
            "use sampling: iid",
        )
    elif experiment.runs_per_projection < fewest:
        yield (
            "runs_per_projection",
            f"surrogate needs at least {fewest} runs, not {experiment.runs_per_projection}; "
            "raise it",
        )
    elif not experiment.surrogate_models:
        fix = "same needs a network, and linear needs inputs that are not tokens"
        yield "surrogate.models", f"{asked.models[0]} does not suit this model; {fix}"


def _quantization(experiment: Experiment) -> Problems:
    grids = experiment.grids
    is_bounded = registry.load("loss", experiment.data.loss.name).build.largest == 1
    if grids and not (is_bounded or experiment.data.is_language):
        yield "quantize", "its bounds need a bounded loss, and this one has no bound; remove it"
    if len({levels for levels, _ in grids}) < len(grids):
        yield "quantize.range", "must equal train.quantizer.range where their levels are equal"


def _certificate(experiment: Experiment, offered: int) -> Problems:
    data, certificate = experiment.data, experiment.certificate
    once = experiment.sampling.trains_once
    dividing = {"certificate.holdout": experiment.holdout, "data.reserve": experiment.reserve}
    for key, value in (dividing | {"data.group": data.traits.group}).items():
        if value and not once:
            yield key, "is only used on a table with sampling: all; set that, or remove it"
    if data.traits.standardize and not experiment.may_fit_scaling:
        yield (
            "data",
            "standardize would fit the scaling to the training set and void the certificate under "
            "sampling: all; set reserve to a share of rows that may fit it, or set center and "
            "scale to values chosen beforehand",
        )
    if certificate is None:
        return
    if not (experiment.training_certificates or once):
        yield (
            "certificate",
            "certifies a quantized model or a drawn one; add quantize, train.quantizer or "
            "train.posterior",
        )
    further = {"certificate.per_class": certificate.per_class, "certificate.by": certificate.by}
    # An array file or an MNIST folder may hold a test set, which only reading it shows.
    may_test = data.traits.test_path or not (data.has_columns or data.is_folder)
    for key in (key for key, asked in further.items() if asked):
        if not (once and (certificate.holdout or may_test)):
            yield key, NEEDS_UNSEEN_ROWS
    if certificate.per_class and data.is_regression:
        yield "certificate.per_class", "needs classes, and the target is a number; remove it"
    if certificate.by and not data.has_columns:
        yield "certificate.by", "names columns of a table's file, and the data is none; remove it"
    counts = {"holdout_options": certificate.holdout_options}
    if experiment.training_certificates or not certificate.holdout_options:
        counts["options"] = certificate.options
    for key, count in counts.items():
        if count and count < offered:
            yield (
                f"certificate.{key}",
                f"is {count}, and this sweep alone offers {offered} certificates to choose from; "
                "raise it to count every setting you might try",
            )
