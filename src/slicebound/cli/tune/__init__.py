"""`slicebound tune`, which needs no config."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slicebound.cli import flags

SUMMARY = "fine-tune a pretrained model on texts, and certify it from those same texts"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a table with a column of texts")
    add("--model", required=True, metavar="NAME", help="a Hugging Face name, or a folder")
    add("--text", required=True, metavar="COLUMN", help="the column of texts")
    flags.add_out(parser)
    add("--target", metavar="COLUMN", help="the class to predict; by default, the text is modeled")
    add("--prompt", metavar="TEXT", help="such as '{text} It was {mask}.'; by default a new head")
    add("--word", action="append", metavar="CLASS=WORD", help="the prompt's word for each class")
    add("--test", type=Path, metavar="FILE", help="give a second certificate from these rows")
    add("--d", type=int, metavar="N", help="how many directions may be tuned; by default by rows")
    add("--steps", type=int, metavar="N", help="of 16 rows each; by default by the number of rows")
    add("--max-length", type=int, metavar="N", help="a text is cut at so many tokens (256)")
    add("--seed", type=int, default=0, metavar="N", help="decides the directions and the batches")
    flags.add_delta(parser, 0.05)
    flags.add_options(parser, "models, prompts, seeds or other settings")
    flags.add_rows(parser)


def main(options: Namespace) -> int:
    flags.check_terms(options)
    from slicebound.cli.tune.run import tune

    print(tune(options))
    return 0
