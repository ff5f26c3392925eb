"""The result tables and their columns."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

import pandas as pd

from slicebound.tables.bound import COPY_COLUMNS, bound_row, claims_of
from slicebound.tables.cell import Cell, Row
from slicebound.tables.family import bounds_of
from slicebound.tables.information import information_rows
from slicebound.tables.joined import as_cell
from slicebound.tables.risks import projection_rows, risk_rows

KEY = "d n penalty levels"
CLAIMS = (
    "quantity column member side value measured n delta bound d training_rows penalty levels flag"
)
WHOLE_NUMBERS = "d n levels projection sample_index runs diverged counted copies"


def bound_rows(cell: Cell) -> Iterator[Row]:
    for bound in bounds_of(cell):
        yield bound_row(cell, bound) | {"claims": claims_of(cell, bound)}


def claim_rows(row: Row) -> Iterator[Row]:
    """The claims of one row of bounds.csv, whose flags they all carry."""
    for claim in row["claims"]:
        names = {
            key: as_cell(text) for key in ("column", "member") if (text := getattr(claim, key))
        }
        yield row | asdict(claim) | names | {"training_rows": row["n"]}


TABLES = {
    "risks": (
        risk_rows,
        "predictor loss train_risk train_risk_ci_low train_risk_ci_high test_risk test_risk_ci_low "
        "test_risk_ci_high gap gap_ci_low gap_ci_high runs diverged flag unseen_risk "
        "unseen_risk_ci_low unseen_risk_ci_high constant_risk exact_gap",
    ),
    "projections": (projection_rows, "projection predictor loss train_risk test_risk gap"),
    "information": (
        information_rows,
        "projection estimator sample_index mi stderr control floor ceiling flag control_stderr "
        "side",
    ),
    "bounds": (
        bound_rows,
        "bound estimator predictor loss quantity side guarantee value ci_low ci_high rate "
        "distortion flag counted errors nats own_train_risk vacuous_from",
    ),
}


def build_tables(cells: Iterable[Cell]) -> dict[str, pd.DataFrame]:
    rows: dict[str, list[Row]] = {name: [] for name in TABLES}
    for cell in cells:
        for name, (make_rows, _) in TABLES.items():
            rows[name] += make_rows(cell)
    tables = {}
    for name, (_, columns) in TABLES.items():
        optional = [key for key in COPY_COLUMNS if any(key in row for row in rows[name])]
        table = pd.DataFrame(rows[name], columns=f"{KEY} {columns}".split() + optional)
        tables[name] = table.astype({key: "Int64" for key in WHOLE_NUMBERS.split() if key in table})
    if claims := [claim for row in rows["bounds"] for claim in claim_rows(row)]:
        tables["claims"] = pd.DataFrame(claims, columns=CLAIMS.split()).astype({"levels": "Int64"})
    return tables
