"""What the posterior learners share: their settings, and how a draw becomes a trained run."""

from dataclasses import dataclass

import numpy as np

from slicebound.models.posterior import Posterior
from slicebound.training.task import Trained

# Steps between updates of the covariance, each of which takes a Cholesky factorization.
REFRESH_STEPS = 5


@dataclass(frozen=True)
class PosteriorTerms:
    """The `train.posterior` settings of the config. None stands for the default."""

    covariance: str = "full"
    prior_scale: float | None = None
    kl_weight: float | None = None

    def factor_size(self, d: int) -> int:
        """How many numbers one run's L has."""
        return d * d if self.covariance == "full" else d


def drawn(posterior: Posterior) -> Trained:
    """Each run's draw in the precision of its mean, with all that its certificate rests on."""
    extras = posterior.arrays() | {"log_ratio": posterior.log_ratio()}
    with np.errstate(all="ignore"):
        return Trained(posterior.draw().astype(posterior.mean.dtype), extras=extras)
