"""The `holdout` certificate in a folder: the weights are all that a check needs."""

from slicebound.bounds.holdout import clopper_pearson, holdout_kl
from slicebound.certificates.kind import Kind
from slicebound.certificates.record import Certificate


def value(certificate: Certificate) -> float:
    formula = clopper_pearson if certificate.class_names else holdout_kl
    return formula(certificate.errors, certificate.n, certificate.delta, certificate.options)


KIND = Kind(
    value,
    tries="every model that might have been scored on these rows",
    trusted=("Beyond that choice, the rows that it scores must have had no part in any model.",),
)
