"""The arguments that several commands share."""

from argparse import ArgumentParser, Namespace, _ActionsContainer
from pathlib import Path

from slicebound.errors import InputError
from slicebound.execution.locations import DEFAULT_CONFIG
from slicebound.pipeline.arguments import add_config_options


def add_table_layout(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--separator", metavar="CHAR", help="what parts the cells: a character, tab or space")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, if ambiguous")
    add("--sheet", help="a workbook's sheet")


def add_delta(
    parser: ArgumentParser, default: float, meaning: str = "the chance that any claim is wrong"
) -> None:
    parser.add_argument("--delta", type=float, default=default, help=f"{meaning} ({default})")


def add_options(parser: ArgumentParser, tried: str = "models' predictions") -> None:
    meaning = f"how many {tried} you might have tried on these rows (1)"
    parser.add_argument("--options", type=int, metavar="G", help=meaning)


def check_terms(options: Namespace) -> None:
    """Those of `add_delta` and `add_options`."""
    if not 0 < options.delta < 1:
        raise InputError("--delta must lie between 0 and 1, such as 0.05 for 95% confidence.")
    if options.options is not None and not 1 <= options.options <= 2**70:
        raise InputError("--options must be from 1 to 2^70.")
    if not 0 <= getattr(options, "seed", 0) < 2**63:
        raise InputError("--seed must be 0 or more, and below 2^63.")


def add_out(parser: ArgumentParser) -> None:
    meaning = "where the certificate goes"
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help=meaning)


def add_certificate(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the certificate's folder")
    parser.add_argument("--run-code", action="store_true", help="run the folder's own code")


def add_base_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="a tuned model's base, if that has moved")


def add_rows(parser: ArgumentParser) -> None:
    """How the rows of a table to learn from are read."""
    add = parser.add_argument
    add("--group", metavar="COLUMN", help="rows that share this value are dependent")
    add("--missing", choices=["refuse", "drop", "mark"], help="what a missing value does")
    add("--header", choices=["yes", "no"], help="with no, the columns are 0, 1, 2, ...")
    add_table_layout(parser)


def add_run_options(parser: ArgumentParser) -> None:
    """Those by which a run finds its config, for the commands that look at a run."""
    add_config_options(parser)
    _add_directory(parser)


def add_finished_run(parser: ArgumentParser) -> None:
    _add_configfile(parser)
    _add_directory(parser)


def configfile_of(options: Namespace) -> Path:
    """That of `add_finished_run`, as a path that holds inside --directory too."""
    path = options.configfile or options.directory / DEFAULT_CONFIG
    return path if options.directory == Path() else path.absolute()


def add_store(parser: ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--store", type=Path, help="the store; by default the config's")
    _add_configfile(where)


def store_of(options: Namespace) -> Path:
    """The store that the arguments of `add_store` name."""
    from slicebound.config.load import read_file

    if options.store:
        return options.store
    path = options.configfile or Path(DEFAULT_CONFIG)
    config = read_file(path) if options.configfile or path.exists() else {}
    return Path(str(config.get("store", "store"))).expanduser()


def _add_configfile(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--configfile", type=Path, metavar="FILE", help=f"by default {DEFAULT_CONFIG}"
    )


def _add_directory(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--directory", "-d", type=Path, default=Path(), metavar="DIR", help="where the run works"
    )
