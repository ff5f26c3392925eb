"""Choosing d: the intrinsic dimension d90."""

from collections.abc import Iterator

import pandas as pd

from slicebound.figures.results import Results
from slicebound.tables.information import ROUNDING
from slicebound.tables.joined import as_cell

SHARE = 0.9
COLUMNS = ("n", "penalty", "d90", "d_below", "accuracy", "full_d", "full_accuracy", "rows")


def fresh_risk(results: Results, risks: pd.DataFrame) -> tuple[pd.Series, str]:
    """The risk on rows that training did not see if there are any, and what those are called."""
    unseen = results.has_unseen_risk and risks["unseen_risk"].notna().all()
    on_table = results.has_unseen_risk and risks["unseen_risk"].notna().any()
    rows = "unseen rows" if unseen else "all rows" if on_table else "test points"
    return risks["unseen_risk" if unseen else "test_risk"].dropna(), rows


def intrinsic_dimensions(results: Results) -> pd.DataFrame:
    """d90 of Li et al. (2018): the smallest d with 90% of the full model's accuracy.

    There is one row for each n, penalty and combination of a sweep in which d = D was trained.
    `d_below` is the next smaller d that was tried, so the true d90 lies between the two.
    """
    found = []
    risks = results.risks_of("trained", results.loss)
    for _, group in risks.groupby(["variant", "n", "penalty"], dropna=False):
        risk, rows = fresh_risk(results, group)
        group = group.loc[risk.index].assign(accuracy=1 - risk, rows=rows).sort_values("d")
        full = group[group["d"] == group["size"]]
        if results.counts_errors and len(full):
            size, reference = full[["d", "accuracy"]].iloc[0]
            first = group[group["accuracy"] >= SHARE * reference - ROUNDING].iloc[0]
            below = group["d"][group["d"] < first["d"]].max()
            found.append(
                first.to_dict()
                | {"d90": first["d"], "d_below": below, "full_d": size, "full_accuracy": reference}
            )
    table = pd.DataFrame(found, columns=[*COLUMNS, *results.keys, "setting", "constant_risk"])
    return table.astype(dict.fromkeys(("n", "d90", "d_below", "full_d"), "Int64"))


def files(results: Results) -> dict[str, bytes]:
    """`d90.csv`, if any cell has d = D."""
    table = intrinsic_dimensions(results)[[*COLUMNS, *results.keys]]
    table = table.assign(**{key: table[key].map(as_cell) for key in results.keys})
    text = table.to_csv(index=False, lineterminator="\n")
    return {"d90.csv": text.encode()} if len(table) else {}


def described(dimensions: pd.DataFrame) -> Iterator[str]:
    # With the full model alone there is nothing to compare.
    compared = (dimensions["d90"] < dimensions["full_d"]) | dimensions["d_below"].notna()
    for _, row in dimensions[compared].iterrows():
        penalty = f"penalty = {row['penalty']:.10g}" * pd.notna(row["penalty"])
        where = ", ".join(filter(None, [f"n = {row['n']}", penalty, row["setting"]]))
        full = (
            f"the full model's {row['full_accuracy']:.1%} on {row['rows']}, with all "
            f"{row['full_d']:,} weights"
        )
        if row["d90"] == row["full_d"]:
            yield f"d90 at {where}: no smaller d that was tried reaches {SHARE:.0%} of {full}."
            continue
        remark = ""
        if SHARE * row["full_accuracy"] <= 1 - row["constant_risk"]:
            remark = " So does a constant prediction, so this d90 says little."
        elif pd.isna(row["d_below"]) and row["d90"] > 1:
            remark = " It is the smallest d that was tried, so the true d90 may be smaller."
        yield (
            f"d90 = {row['d90']} at {where}: that is the smallest d whose accuracy, "
            f"{row['accuracy']:.1%}, reaches {SHARE:.0%} of {full}.{remark}"
        )
