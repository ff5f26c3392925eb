"""The certificate of a network that was drawn from a learned posterior.

It holds under every sampling, since rows drawn without replacement concentrate at least as well as
rows drawn with it.
"""

from collections.abc import Iterator

from slicebound.bounds.pac_bayes import FEWEST_POINTS, pac_bayes
from slicebound.store.layout import EXTRAS
from slicebound.tables.bound import Bound, from_training_rows
from slicebound.tables.cell import Cell, Predictor
from slicebound.tables.family import Family

LOG_RATIO = f"{EXTRAS}log_ratio"


def pac_bayes_bounds(cell: Cell) -> Iterator[Bound]:
    predictor = Predictor("trained", cell.study.loss)
    nats = cell.stored[LOG_RATIO][0, 0] + cell.study.side_nats
    yield from_training_rows(cell, "pac_bayes", predictor, nats, pac_bayes, FEWEST_POINTS)


FAMILY = Family(
    pac_bayes_bounds,
    lambda study: bool(study.certificate and "pac_bayes" in study.certificate.kinds),
    (LOG_RATIO,),
)
