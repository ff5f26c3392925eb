"""Each run draws its points independently, and is tested on the law itself."""

from slicebound.data.source import Source
from slicebound.sampling.sampling import Sampling
from slicebound.seeding import Streams


class Independent(Sampling):
    redraws_points = with_replacement = True

    def source(self, law: Source, streams: Streams) -> Source:
        return law


build = Independent
