"""`slicebound rows`."""

from argparse import ArgumentParser, Namespace

from slicebound.cli import flags
from slicebound.wording import wrapped

SUMMARY = "say how many labeled rows a certificate needs"


def rate(text: str) -> float:
    """0.05, or 5%."""
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--at-most", type=rate, required=True, metavar="RATE", help="the error rate to certify")
    add("--expected", type=rate, default=0.0, metavar="RATE", help="the model's true error rate")
    flags.add_delta(parser, 0.05)
    add("--power", type=rate, default=0.8, help="the chance of success to plan for")


def main(options: Namespace) -> int:
    from slicebound.claims.planning import rows_needed

    rows = rows_needed(options.at_most, options.expected, options.delta, options.power)
    outcome = "a model that makes no error on them gets"
    if options.expected:
        outcome = (
            f"a model whose true error rate is {100 * options.expected:g}% has a chance of at "
            f"least {100 * options.power:g}% to get"
        )
    text = (
        f"With {rows:,} labeled test rows, {outcome} a certificate of at most "
        f"{100 * options.at_most:g}%, which holds with probability "
        f"{100 * (1 - options.delta):.12g}%. Rows to train on come on top of these. Fix the "
        "number before you label, since stopping once the figure looks good voids the certificate. "
        "For one class or subgroup you need that many rows within it, and --delta is then that "
        "claim's share. Divide --delta by the number of models that you might try."
    )
    print(rows, wrapped(text), sep="\n")
    return 0
