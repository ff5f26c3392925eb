"""Rows are paired by position, as scikit-learn pairs them, and never by an index."""

import pandas as pd

from slicebound.errors import InputError


def check_pairing(first: pd.Index, first_name: str, second: pd.Index, name: str) -> None:
    if len(first) == len(second) and not first.equals(second) and set(first) == set(second):
        raise InputError(
            f"{first_name} and {name} have the same index in different orders; give "
            f"{name}.loc[{first_name}.index] to pair them by it, or {name}.to_numpy() to ignore it"
        )
