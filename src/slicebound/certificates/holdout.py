"""The `holdout` certificate in a folder: the weights are all that a check needs."""

from slicebound.bounds.holdout import clopper_pearson, holdout_kl
from slicebound.certificates.experiment import TrainedCertificate
from slicebound.certificates.rule import Rule
from slicebound.certificates.trained import Trained
from slicebound.claims.families import Claim, claims_about
from slicebound.claims.outcomes import Outcomes


def claims(certificate: TrainedCertificate, outcomes: Outcomes) -> tuple[Claim, ...]:
    delta, options = certificate.delta, certificate.options
    if certificate.format_version == 1:
        formula = clopper_pearson if certificate.class_names else holdout_kl
        return certificate.claiming(formula(certificate.errors, certificate.n, delta, options))
    return claims_about(outcomes, delta, options, certificate.asked.per_class)


KIND = Trained(
    Rule(
        claims,
        "every model that might have been scored on these rows",
        rows=lambda experiment: "held-out" if experiment["certificate"]["holdout"] else "test",
        trusted=(
            "Beyond that choice, the rows that it scores must have had no part in any model.",
        ),
    )
)
