"""Each estimator beside the truth, from the results of config/calibration.yaml."""

from pathlib import Path

import numpy as np
import pandas as pd


def summarize(rows: pd.DataFrame) -> str:
    """The mean over Θ with its standard error, and the mean control in brackets."""
    pooled = rows[rows["sample_index"].isna()]
    rows = pooled if len(pooled) else rows
    error = np.sqrt((rows["stderr"] ** 2).sum()) / len(rows)
    if error == 0:
        return f"{rows['mi'].mean():.4f}"
    digits = 4 if error < 0.003 else 3 if error < 0.03 else 2
    mi, control = rows["mi"].mean(), rows["control"].mean()
    return f"{mi:.{digits}f} ± {error:.{digits}f} ({control:.{digits}f})".replace("-", "−")


def main() -> None:
    tables = {
        path.parent.name.removeprefix("calibration_"): pd.read_csv(path)
        for path in sorted(Path("results").glob("calibration_*/information.csv"))
    }
    rows = pd.concat(tables, names=["problem"]).reset_index()
    cell = ["problem", "n", "d"]
    table = rows.groupby([*cell, "estimator"]).apply(summarize).unstack()
    table = table.join(rows.groupby(cell)[["floor", "ceiling"]].mean().round(4))
    print(table.to_string(na_rep=""))


if __name__ == "__main__":
    main()
