"""From the arguments of `tune` to a config. Its defaults look at sizes, and at no row."""

import math
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import torch

from slicebound.cli.messages import TABLE_KEYS
from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.records import Settings

NAME = "tuned"
# What a certificate from the training rows pays for each of the user's own tries. It covers any d
# up to 16,384, with any of 64 ways to choose the layers and the grid, from which ours was picked.
RECIPES = 2**20
FEWEST_STEPS, MOST_STEPS = 100, 600


@dataclass(frozen=True)
class Request:
    """The `data` and the `model` are sections of a config, with absolute paths."""

    data: Settings
    model: Settings
    options: Namespace

    @classmethod
    def of(cls, options: Namespace) -> "Request":
        for flag in ("d", "steps"):
            if (value := getattr(options, flag)) is not None and value < 1:
                raise InputError(f"--{flag} must be 1 or more.")
        return cls(_data(options), _model(options), options)

    def config(self, rows: int, size: int) -> Settings:
        """For so many training rows, and a model with `size` weights to move."""
        options, tries = self.options, self.options.options or 1
        steps = min(MOST_STEPS, max(FEWEST_STEPS, math.ceil(rows / 16)))
        experiment = {
            "data": self.data,
            "model": self.model,
            "d": options.d or min(size, max(8, rows // (100 if options.target else 10))),
            "train": {
                "steps": options.steps or steps,
                "quantizer": {"levels": 5, "range": "auto"},
                "threads": min(torch.get_num_threads(), 256),
            },
            "certificate": {
                "delta": options.delta,
                "options": RECIPES * tries,
                "holdout_options": tries,
            },
        }
        return {"seed": options.seed, "experiments": {NAME: experiment}}


def _data(options: Namespace) -> Settings:
    for path in filter(None, (options.data, options.test)):
        if not path.is_file():
            raise InputError(f"{path} is no file. Name a table with a column of texts.")
    data = {"name": "table", "path": str(options.data.absolute()), "sampling": "all"}
    data |= {key: value for key in TABLE_KEYS if (value := getattr(options, key, None))}
    data |= {"header": options.header == "yes"} if options.header else {}
    data |= {"test_path": str(options.test.absolute())} if options.test else {}
    return data if options.target else data | {"task": "language"}


def _model(options: Namespace) -> Settings:
    words: dict[str, str] = {}
    for given in options.word or ():
        name, _, word = given.rpartition("=")
        if not (name and word.strip()) or name in words:
            raise InputError(
                f"--word {quoted(given)} cannot be used. Give one for each class, as in --word "
                "positive=great."
            )
        words[name] = word
    if (options.prompt or words) and not options.target:
        raise InputError(
            "--prompt and --word are for a classifier. Name its classes with --target."
        )
    # The work is done in another folder, and the config must run from anywhere.
    own = Path(options.model).expanduser()
    model = str(own.absolute()) if own.exists() else options.model
    asked = {"prompt": options.prompt, "words": words, "max_length": options.max_length}
    given_keys = {key: value for key, value in asked.items() if value not in (None, {})}
    return {"name": "pretrained", "model": model} | given_keys
