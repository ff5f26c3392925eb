"""Turn an experiment's ensembles and estimates into its tables."""

from dataclasses import dataclass

import numpy as np

from slicebound.records import Arrays
from slicebound.stages.context import Context
from slicebound.tables.cell import CellFiles, load_cell
from slicebound.tables.family import stored_arrays
from slicebound.tables.study import Study


@dataclass(frozen=True)
class Spec:
    study: Study
    cells: list[CellFiles]


def run(spec: Spec, context: Context) -> Arrays:
    """Each table as the bytes of a CSV file."""
    # Imported here, since the planner needs only the Spec, and pandas is slow to load.
    from slicebound.tables.build import build_tables

    wanted = stored_arrays(spec.study)
    cells = (load_cell(spec.study, files, context.read, wanted) for files in spec.cells)
    return {
        f"{name}.csv": np.frombuffer(
            table.to_csv(index=False, lineterminator="\n").encode(), np.uint8
        )
        for name, table in build_tables(cells).items()
    }
