"""Estimators of mutual information, in nats."""

from slicebound.information.pairs import SaturationWarning, estimate, gaussian_information, sliced
from slicebound.records import Estimate

__all__ = ["Estimate", "SaturationWarning", "estimate", "gaussian_information", "sliced"]
