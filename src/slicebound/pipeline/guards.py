"""What happens when a release of Snakemake has moved something that slicebound reaches for."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata

from slicebound.errors import SliceboundError
from slicebound.execution.follow.channel import notice, plain_errors

TESTED = "9.27"


@contextmanager
def needed() -> Iterator[None]:
    """Results depend on what is inside, so the run stops."""
    with plain_errors():
        try:
            yield
        except (AttributeError, ImportError) as error:
            raise SliceboundError(
                f"Snakemake {metadata.version('snakemake')} lacks something that keeps results "
                f"valid ({error}), so install Snakemake {TESTED} or a newer slicebound."
            ) from None


@contextmanager
def optional(benefit: str) -> Iterator[None]:
    """What is inside only brings speed or polish, so the rest of it is skipped."""
    try:
        yield
    except (AttributeError, ImportError, KeyError) as error:
        _tell_once(f"With this Snakemake, slicebound goes on without {benefit} ({error}).")


_tell_once = cache(notice)
