"""The arguments of `slicebound run`.

Snakemake reads these before the workflow can, and answers a slip with a traceback.
"""

import argparse
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from slicebound.errors import InputError
from slicebound.execution.locations import DEFAULT_CONFIG

FULL_OUTPUT = "--full-output"
# Snakemake's other options that name a YAML file.
NAMING = ("--workflow-profile", "--report-metadata")


def add_config_options(parser: argparse.ArgumentParser) -> None:
    several: dict[str, Any] = {"nargs": "+", "default": []}
    parser.add_argument(
        "--configfile",
        "--configfiles",
        type=Path,
        metavar="FILE",
        help=f"your experiments; by default {DEFAULT_CONFIG}",
        **several,
    )
    parser.add_argument(
        "--config", "-C", metavar="KEY=VALUE", help="override a top-level key: seed=1", **several
    )


def parsed(arguments: Sequence[str]) -> argparse.Namespace:
    """Those that concern slicebound: `configfile`, `config`, `cores`, `jobs`, `profile`."""
    parser = argparse.ArgumentParser(
        prog="slicebound run",
        description="Run the workflow in this folder, on all cores unless --cores says otherwise.",
        epilog="Every other argument goes to Snakemake, such as --dry-run, --cores N, --directory "
        "DIR, --profile profiles/slurm or --report report.html. See `snakemake --help`.",
    )
    add_config_options(parser)
    parser.add_argument(
        FULL_OUTPUT, action="store_true", help="show all that Snakemake prints, and no progress bar"
    )
    # Any of these decides how many cores are used. Snakemake judges their values.
    for flags in (("--cores", "-c"), ("--jobs", "-j"), ("--profile",)):
        parser.add_argument(*flags, nargs="?", const="", help=argparse.SUPPRESS)
    options, others = parser.parse_known_args(arguments)
    for before, word in pairwise(["", *others]):
        is_named = before.startswith("--") and any(flag.startswith(before) for flag in NAMING)
        if word.endswith((".yaml", ".yml")) and not word.startswith("-") and not is_named:
            raise InputError(f"To run the experiments of {word}, use --configfile {word}.")
    return options


def check_config(options: argparse.Namespace) -> None:
    """That Snakemake can safely read `configfile` and `config`."""
    # Imported here, since the process that shows the progress has no use for them.
    from slicebound.config import yaml_file
    from slicebound.config.schema import Config
    from slicebound.pipeline.adapter import read_as_snakemake

    for entry in options.config:
        key, is_set, value = entry.partition("=")
        if not is_set or key not in Config.model_fields:
            raise InputError(
                f"--config takes KEY=VALUE for one of {', '.join(Config.model_fields)}, not "
                f"{entry}. Set an experiment's keys in a file, and name it with --configfile."
            )
        # Any other value is a single word or number, which need not be valid YAML.
        if value.lstrip().startswith(("{", "[")) or {"&", "*"} <= set(value):
            yaml_file.read_text(value, f"--config {key}", key)
    for path in options.configfile:
        yaml_file.read_file(path)
        read_as_snakemake(path)
