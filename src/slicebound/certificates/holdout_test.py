"""The certificate from a test set, in an experiment that holds out rows too."""

from dataclasses import replace

from slicebound.certificates import holdout
from slicebound.certificates.trained import Trained

KIND = Trained(replace(holdout.KIND.rule, rows=lambda experiment: "test"))
