"""What figures and printed tables call things. A user's own text is passed on as it is."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from slicebound import registry

Value = float | str
# In place of d = D, which is another number for each size of model.
UNSLICED = math.inf
# The value of a key in an experiment that has no such setting.
UNSET = "not set"
# The loss of a language model.
IN_BITS = "bits_per_token"

# The legend's words for each `bound` of bounds.csv. Its row there tells its mark and its quantity,
# so a line here is all that a new bound needs. The comparisons show every bound, and `bound`,
# `risk_bound` and their kin show just these.
MAIN_BOUNDS = {
    "individual_mi": "MI bound",
    "individual_mi_kl": "MI bound in kl form",
    "individual_cmi": "CMI bound",
    "individual_cmi_kl": "CMI bound in kl form",
    "f_cmi": "f-CMI",
    "prediction_code": "prediction code",
    "prediction_code_kl": "prediction code in kl form",
    "surrogate": "surrogate bound",
    "cgf_quadratic": "quadratic cumulant bound",
    "cgf_exact": "exact cumulant bound",
    "cgf_centered": "centered cumulant bound",
    "rate_distortion_direct": "rate-distortion bound",
}
BOUNDS = MAIN_BOUNDS | {
    "population_ceiling": "ceiling for any learner",
    "cgf_lower": "lower cumulant bound",
    "rate_distortion_lipschitz": "Lipschitz rate-distortion bound",
    "rate_distortion_quantized": "quantized rate-distortion bound",
    "codebook": "codebook bound",
    "code_length": "code-length bound",
    "code_length_kl": "code-length bound in kl form",
    "occam": "Occam bound",
    "pac_bayes": "PAC-Bayes bound",
    "holdout": "hold-out bound",
    "holdout_test": "test-set bound",
    "evaluated_cmi": "evaluated CMI",
    "evaluated_cmi_kl": "evaluated CMI in kl form",
    "evaluated_cmi_per_index": "evaluated CMI per pair",
    "loss_difference_cmi": "loss-difference CMI",
    "loss_difference_cmi_per_index": "loss-difference CMI per pair",
}
ESTIMATORS = {"crossfit": "cross-fit", "mine": "MINE", "ksg": "KSG", "exact": "exact MI"}
AXES = {
    "d": "subspace dimension d",
    "n": "sample size n",
    "penalty": "penalty λ",
    "levels": "levels per coordinate",
}
KEYS = {
    "penalty": "λ",
    "model.hidden": "hidden layers",
    "model.noise": "noise τ",
    "data.path": "data file",
    "data.dim": "data dimension",
    "data.sigma": "σ",
    "train.posterior.kl_weight": "KL weight",
    "num_projections": "projections",
}
# The values of these keys are names, which need no "key =" before them.
NAMES = ("experiment", "estimator")


@dataclass(frozen=True)
class Words:
    """`own` are the user's replacements, and `keys` the swept keys, which need distinct names.

    `size` is D, if all models have the same.
    """

    own: Mapping[str, str] = field(default_factory=dict)
    keys: Collection[str] = ()
    size: int | None = None

    def bound(self, name: str) -> str:
        return self.own.get(name) or BOUNDS.get(name) or spaced(name)

    def key(self, key: str) -> str:
        short = _short(key)
        is_shared = any(_short(other) == short for other in self.keys if other != key)
        return self.own.get(key) or (spaced(key) if is_shared else short)

    def axis(self, key: str) -> str:
        return self.own.get(key) or AXES.get(key) or self.key(key)

    def value(self, key: str, value: Value) -> str:
        if not isinstance(value, str):
            return f"{self.size or 'D'} (full)" if value == UNSLICED else number(value)
        if key in NAMES:
            return self.own.get(value) or (ESTIMATORS if key == "estimator" else {}).get(
                value, value
            )
        return self.own.get(value, value)

    def setting(self, pairs: Iterable[tuple[str, Value]]) -> str:
        """Such as `wine, n = 100`. Keys that are not set are named only if no other is."""
        pairs = list(pairs)
        return ", ".join(
            self.value(key, value)
            if key in NAMES
            else f"{self.key(key)} = {self.value(key, value)}"
            for key, value in [pair for pair in pairs if pair[1] != UNSET] or pairs
        )


def certified(deltas: Collection[float], loss: str) -> str:
    """What a certificate says. The largest of several δ is true of them all."""
    return (
        f"A certified bound is true of one model with probability 1 − "
        f"{number(max(deltas)) if deltas else 'δ'} if its points are independent draws from one "
        "distribution and every try was counted."
    ) + " In bits, it is about the model mixed with its fallbacks." * (loss == IN_BITS)


def number(value: float) -> str:
    return f"{value + 0.0:.10g}".replace("e-0", "e-").replace("-", "−")


def spaced(name: str) -> str:
    return name.replace("_", " ").replace(".", " ")


def flags(cells: Iterable[str]) -> str:
    """The distinct flags of some `flag` cells."""
    raised = dict.fromkeys(flag for cell in cells for flag in cell.split(";") if flag)
    return ", ".join(map(spaced, raised))


def counts_errors(loss: str) -> bool:
    return registry.load("loss", loss).build.counts_errors


def loss_title(loss: str) -> str:
    return registry.load("loss", loss).build.title


def quantity(name: str, loss: str) -> str:
    """What a `gap` or a `risk` is called under a loss."""
    if counts_errors(loss):
        return "generalization gap" if name == "gap" else "error rate"
    return (
        loss_title(loss) if (name, loss) == ("risk", IN_BITS) else f"{name} in {loss_title(loss)}"
    )


def _short(key: str) -> str:
    steps = [step for step in key.split(".") if step not in ("name", "kind")] or [key]
    return KEYS.get(key) or spaced(steps[-1])
