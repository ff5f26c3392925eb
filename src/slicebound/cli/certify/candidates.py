"""The models that `certify` tries. The list looks at the table's shape, and at no row."""

import math
from dataclasses import dataclass, field

from slicebound.records import Settings

# Name -> hidden widths, learning rate and weight decay.
CANDIDATES: dict[str, tuple[list[int], float, float]] = {
    "linear": ([], 0.03, 0.01),
    "network": ([256], 0.005, 0.001),
}
BATCH_SIZE = 64
EPOCHS = 30
# A small table gets more epochs, and a large one fewer, though never less than one.
FEWEST_STEPS, MOST_STEPS = 1200, 20_000
SMALL_TABLE = 1000
# From so many training rows on, batches are larger, and a large network gets fewer epochs, so
# that its weights times the rows that it passes over stay below the last number.
LARGE_TABLE, LARGE_BATCH, MOST_PRODUCTS = 20_000, 256, 1.5e11


@dataclass(frozen=True)
class Task:
    """`sections` are the `data` and `features` of every candidate.

    `choices` counts the ways in which the data could have made these sections come out.
    """

    sections: Settings
    seed: int = 0
    delta: float = 0.05
    choices: int = 1
    further_claims: Settings = field(default_factory=dict)


def held_out_share(rows: int) -> float:
    """On a small table the bound gains more from counting a row than the model does."""
    return 0.5 if rows < SMALL_TABLE else 0.3


def config(task: Task, rows: int, has_test_set: bool, width: int = 0) -> Settings:
    """One experiment for each candidate, all on the same split, and each paying for all.

    `width` is the number of features and outputs together.
    """
    holdout = 0 if has_test_set else held_out_share(rows)
    training, batch, most = rows * (1 - holdout), BATCH_SIZE, EPOCHS
    if training >= LARGE_TABLE:
        weights = max(1, width) * max(sum(hidden) for hidden, _, _ in CANDIDATES.values())
        batch, most = LARGE_BATCH, min(EPOCHS, int(MOST_PRODUCTS / (training * weights)))
    steps = math.ceil(training / batch)
    epochs = max(math.ceil(FEWEST_STEPS / steps), min(most, MOST_STEPS // steps))
    train = {"epochs": epochs, "batch_size": batch}
    paid = {"delta": task.delta, "options": len(CANDIDATES) * task.choices, "holdout": holdout}
    experiments = {
        name: task.sections
        | {
            "model": {"name": "mlp", "hidden": hidden},
            "d": "full",
            "train": train | {"learning_rate": rate, "schedule": "cosine", "weight_decay": decay},
            "certificate": paid | task.further_claims,
        }
        for name, (hidden, rate, decay) in CANDIDATES.items()
    }
    return {"seed": task.seed, "experiments": experiments}
