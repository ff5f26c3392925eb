"""Ways in which a config can spoil its own certificates, or its own reruns."""

import filecmp
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from slicebound.config.schema import Experiment
from slicebound.execution.loaded_code import Trace
from slicebound.plan.parts import Part


def training_file_among(files: Iterable[str], training_data: str) -> str | None:
    """The first of `files` that is the training data, a copy of it, or in its folder."""
    data = Path(training_data).resolve()
    for file in files:
        path = Path(file).resolve()
        if path.is_relative_to(data) or (path.is_file() and filecmp.cmp(path, data, False)):
            return file
    return None


def undeclared_files(part: Part, traces: Mapping[str, Trace]) -> Iterator[str]:
    """A warning for each file of the project that a factory reads, and that no digest covers."""
    declared = {Path(location).resolve() for _, location in part.user_files.values()}
    for file in traces[part.factory].reads if part.factory else ():
        if not Path(file).is_absolute() and Path(file).resolve() not in declared:
            yield (
                f"{part.factory} reads {file}, which its `files` does not list, so editing that "
                "file would recompute nothing. List it there."
            )


def rare_categories(experiment: Experiment, unique_share: float) -> Iterator[str]:
    """A warning where a certificate counts the very rows that the categories were read from."""
    counts_training_rows = experiment.certificate and experiment.training_certificates
    from_counted_rows = experiment.sampling.trains_once and not experiment.reserve
    if counts_training_rows and from_counted_rows and unique_share:
        yield (
            f"{unique_share:.1%} of the rows have a category that no other row has, so about "
            "as many new rows will have an unknown one. A certificate from the training rows "
            "does not cover those, and can be too low by that much. Set data.reserve, so that "
            "the categories are read from rows that it does not count."
        )
