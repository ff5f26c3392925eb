"""The `pac_bayes` certificate in a folder: Q, the prior's scale and the draw's ε give the nats."""

import numpy as np

from slicebound.bounds.pac_bayes import FEWEST_POINTS, pac_bayes
from slicebound.certificates.experiment import TrainedCertificate
from slicebound.certificates.folder import MODEL, array
from slicebound.certificates.rule import Price, Rule
from slicebound.certificates.trained import Trained
from slicebound.claims.families import Claim
from slicebound.claims.outcomes import Outcomes
from slicebound.errors import InputError
from slicebound.models.posterior import Posterior, final_noise
from slicebound.records import Arrays
from slicebound.seeding import Streams
from slicebound.store.layout import EXTRAS, under

PREFIX = "posterior_"


def claims(certificate: TrainedCertificate, outcomes: Outcomes) -> tuple[Claim]:
    n, nats = certificate.n, certificate.nats
    if n < FEWEST_POINTS:
        raise InputError(f"A pac_bayes certificate needs {FEWEST_POINTS} rows, and this has {n}.")
    value = pac_bayes(certificate.errors / n, nats, n, certificate.delta, certificate.options)
    return certificate.claiming(value)


def evidence(certificate: TrainedCertificate, run: Arrays) -> Arrays:
    posterior = Posterior.stored_in(under(EXTRAS, run))
    assert posterior
    return {PREFIX + name: np.atleast_1d(values) for name, values in posterior.arrays().items()}


def price(certificate: TrainedCertificate, arrays: Arrays) -> Price:
    posterior, asked = _posterior(certificate.d, arrays), certificate.config.train.posterior
    assert asked
    if asked.prior_scale and posterior.prior_scale != asked.prior_scale:
        raise InputError(f"The prior's scale in {MODEL} is not the experiment's `prior_scale`.")
    streams = Streams(certificate.seed, certificate.d, certificate.training_rows, 0)
    noise = final_noise(streams.each("training", [0]), certificate.d)[0]
    if not np.isfinite(nats := posterior.log_ratio()[0]):
        raise InputError(f"The posterior in {MODEL} has no density at its draw.")
    return Price(float(nats), posterior.draw()[0], {f"{PREFIX}noise": noise})


def _posterior(d: int, arrays: Arrays) -> Posterior:
    """The one run's Q, if the arrays have the shapes that its density assumes."""
    shapes: dict[str, tuple[int, ...]] = {"mean": (d,), "noise": (d,), "factor": (d,)}
    given = under(PREFIX, arrays)
    if "axes" in given:
        size = int(np.sqrt(given["axes"].size)) or 1
        shapes["axes"] = (size, size) if d % size == 0 else (d, d)
        if "turns" in given:
            turned = min(size, int(np.sqrt(given["turns"].size * size / d)))
            shapes["turns"] = (d // size, turned, turned)
    elif np.ndim(given.get("factor", ())) == 2:
        shapes["factor"] = (d, d)
        if np.triu(given["factor"], 1).any():
            raise InputError(f"The posterior's factor in {MODEL} is not lower triangular.")
    parts = {name: array(arrays, PREFIX + name, shape)[None] for name, shape in shapes.items()}
    parts["noise"] = parts["noise"].astype(np.float64)
    return Posterior(**parts, prior_scale=array(arrays, f"{PREFIX}prior_scale", (1,)))


KIND = Trained(
    Rule(
        claims,
        "every training and every draw that you might have reported",
        fewest=FEWEST_POINTS,
        price=price,
        evidence=evidence,
        trusted=(
            "The prior must have been chosen without the rows, and the posterior without seeing "
            "the noise of its one draw.",
        ),
    )
)
