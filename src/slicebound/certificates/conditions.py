"""A certificate's conditions in words, for the summary, `certify` and `check` alike."""

import math
from collections.abc import Iterator

from slicebound.certificates.rule import rule_of
from slicebound.config.sampling import SAMPLINGS
from slicebound.data.validation import quoted
from slicebound.records import Settings
from slicebound.tables.copies import Recount

NEGLIGIBLE = 0.002
# What `tune` pays for its defaults, for each of the user's tries. docs/tuning.md has the list.
RECIPES = 2**20
MIXTURES = (
    "The limits in bits are about mixtures with fallbacks: the tuned model gives way to the "
    "untuned one, and both to a uniform guess, wherever those have predicted the text better so "
    "far. The plain tuned model may do far worse on some texts, and only the share of texts "
    "improved is about it."
)


def rounded_up(bound: float) -> str:
    """Four decimals, so that the printed number is a bound too."""
    return f"{math.ceil(bound * 1e4) / 1e4:.4f}"


def as_figure(risk: float, counts_errors: bool) -> str:
    """An error rate in percent, and any other risk with four decimals."""
    return f"{risk:.2%}" if counts_errors else f"{risk:.4f}"


def counted_rows(bound: str, experiment: Settings) -> str:
    """Which rows a certificate counts: `training`, `held-out` or `test`."""
    return rule_of(bound).rows(experiment)


def scope(bound: str, experiment: Settings, counts_errors: bool) -> str:
    """What is bounded, and on which condition, as the end of a sentence."""
    data, rows = experiment["data"], counted_rows(bound, experiment)
    text = "the error on fresh points, if all points are drawn independently from one population"
    if rows == "test":
        text = (
            "the true error in the population that the test rows come from, if they were drawn "
            "from it independently of one another and of the training rows"
        )
    elif rows == "held-out":
        text = "the true error, if the rows are independent draws from one population"
    elif "standardize" in data:
        text = SAMPLINGS[data["sampling"]].scope
    if data.get("group"):
        text = text.replace("rows", "groups")
    measure = "mean cost of a text" if data.get("task") == "language" else "mean loss"
    return text if counts_errors else text.replace("error", measure, 1)


def copies_note(recount: Recount, bound: str, experiment: Settings, counts_errors: bool) -> str:
    """The certificate with and without its copied rows, and when each figure holds."""
    rows, others = counted_rows(bound, experiment), recount.counted - recount.copies

    def figure(value: float) -> str:
        return as_figure(float(rounded_up(value)), counts_errors)

    seen = ["training"] * (rows != "training") + ["reserved"] * bool(
        experiment["data"].get("reserve")
    )
    source = f"a {' or '.join(seen)} row or " * bool(seen) + "an earlier one"
    text = (
        f"{recount.copies:,} of the {recount.counted:,} {rows} rows "
        f"{'is a copy' if recount.copies == 1 else 'are copies'}, with the inputs and the target "
        f"of {source}. "
    )
    if others:
        mean = recount.other_errors / others
        measured = (
            f"{'error' if counts_errors else 'mean loss'} is {as_figure(mean, counts_errors)}"
        )
        text += f"On the other {others:,} the {measured}, which gives a bound of "
    else:
        text += "That leaves no other row, and so a bound of "
    if abs(recount.other_value - recount.value) < NEGLIGIBLE and recount.copies < others / 100:
        return f"{text}{figure(recount.other_value)}, so they hardly matter."
    return (
        f"{text}{figure(recount.other_value)}. If the copies are distinct cases that look alike, "
        f"as is common where columns take few values, {figure(recount.value)} is the figure that "
        "holds, and the rows must stay as they are. If every copy is a record that came in twice, "
        "regardless of its values, and no two distinct cases look alike, it is "
        f"{figure(recount.other_value)}. If there are both kinds, or a class was oversampled, "
        "neither holds: certify the table as it was collected."
    )


def tries(bound: str, experiment: Settings) -> int:
    """G, before δ is divided among the kinds of certificate."""
    asked = experiment["certificate"]
    unseen = None if rule_of(bound).price else asked.get("holdout_options")
    return unseen or asked["options"]


def conditions(bound: str, experiment: Settings) -> Iterator[str]:
    """Whole sentences, on all that narrows the `scope` or must be taken on trust."""
    kind, data, model = rule_of(bound), experiment["data"], experiment["model"]
    count, own = tries(bound, experiment), experiment["certificate"].get("holdout_options")
    by_tune = model["name"] == "pretrained" and count == RECIPES * (own or 0)
    count //= RECIPES if by_tune else 1
    yield (
        f"It pays for {count:,} {'try' if count == 1 else 'tries'}, which must cover {kind.tries}, "
        "other seeds included."
    )
    if by_tune:
        yield f"It also pays for the {RECIPES:,} recipes from which the defaults were picked."
    yield from kind.trusted
    if data["sampling"] == "all" and counted_rows(bound, experiment) != "test":
        lists = ["the classes"] * (data.get("task", "classification") == "classification")
        uncounted = data.get("reserve") or counted_rows(bound, experiment) == "held-out"
        has_columns = data["name"] == "table" and model["name"] != "pretrained"
        lists += ["the categories of each column"] * (has_columns and not uncounted)
        if data["name"] == "images" and None in (data["size"], data["color"]):
            lists.append("the pictures' size and color")
        if lists:
            yield f"It takes {' and '.join(lists)} as known, though they come from the rows."
    if data.get("group"):
        yield (
            f"It counts one random row of each group in {quoted(data['group'])}, and is about a "
            "random row of a new group."
        )
    if (features := experiment.get("features")) and features["name"] != "gabor":
        yield "The encoder must not have been trained or tuned on these rows."
    if model["name"] == "pretrained":
        yield "The base model must never have seen these rows, in pretraining or later."
    if model.get("prompt"):
        yield "The prompt and its words must not have been worded to fit these rows."
    if data.get("task") == "language":
        yield MIXTURES
    if model["name"] == "zero_shot":
        yield "The classes' names must not have been worded to fit these rows."
    if data.get("missing") == "drop":
        yield (
            "Under missing: drop, a certificate is about complete rows only. It says nothing of "
            "rows with a missing value."
        )
    if data.get("label_noise"):
        yield "It is about the noisy labels, and not the original ones."
