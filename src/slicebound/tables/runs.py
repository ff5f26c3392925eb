"""Per-point losses, reduced to what the tables need of each run."""

import numpy as np

from slicebound.records import Arrays


def by_run(losses: Arrays, paired: bool = False) -> Arrays:
    """`train_risk`, `test_risk`, other risks that were measured, and if `paired`, `pairs`.

    `pairs[..., a, b]` counts the indices with training loss a and fresh loss b. A loss ℓ between 0
    and 1 counts as the toss of a coin that shows 1 with the chance ℓ, which has the same mean.
    """
    train, fresh = losses["train_loss"], losses.get("fresh_loss")
    reduced = {"train_risk": train.mean(axis=-1, dtype=float), "test_risk": losses["test_risk"]}
    optional = ("unseen_risk", "held_out_risk", "other_losses", "held_out_scored", "test_scored")
    reduced |= {name: losses[name] for name in optional if name in losses}
    if fresh is not None and paired:
        total = np.promote_types(train.dtype, np.int64)
        counts = [(a * b).sum(-1, total) for a in (1 - train, train) for b in (1 - fresh, fresh)]
        reduced["pairs"] = np.stack(counts, axis=-1).reshape(*train.shape[:-1], 2, 2)
    return reduced
