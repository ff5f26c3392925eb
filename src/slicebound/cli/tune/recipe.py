"""From the arguments of `tune` to a config. Its defaults look at sizes, and at no row."""

import math
from argparse import Namespace
from dataclasses import dataclass

import torch

from slicebound.certificates.conditions import RECIPES
from slicebound.cli.certify.encoders import from_anywhere
from slicebound.cli.certify.request import sample_of
from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.features import encoder_files
from slicebound.records import Settings

NAME = "tuned"
BATCH, FEWEST_STEPS, MOST_STEPS = 16, 100, 800
# The most directions that a classifier's Newton steps take.
MOST_NEWTON_D = 1024
# The length of one of Adam's steps, or in a small model its size for each weight.
STEP_LENGTH, STEP_FOR_EACH = 12, 0.1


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
        # A row pays for more nats in a language model, which has more to gain from each.
        rows_for_each, spare, levels, most = (
            (560, 8, 5, 512) if options.target else (36, 16, 3, 2**14)
        )
        nonzero = max(8, min(rows // rows_for_each, most // spare))
        d = options.d or 2 ** min(math.ceil(math.log2(spare * nonzero)), size.bit_length() - 1)
        train: Settings = {"optimizer": "newton"}
        if not options.target or d > MOST_NEWTON_D:
            length = min(STEP_LENGTH, STEP_FOR_EACH * math.sqrt(size))
            train = {"learning_rate": float(f"{length / math.sqrt(d):.2g}")}
        epochs = 1 if options.target else 1.25
        train |= {
            "steps": options.steps
            or min(MOST_STEPS, max(FEWEST_STEPS, math.ceil(epochs * rows / BATCH))),
            "batch_size": BATCH,
            "quantizer": {"levels": levels, "range": "auto", "nonzero": min(d, nonzero)},
            "threads": min(torch.get_num_threads(), 256),
        }
        experiment = {
            "data": self.data,
            "model": self.model,
            "d": d,
            "train": train,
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
    return sample_of(options, "table") | ({} if options.target else {"task": "language"})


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
    encoder_files.locate(options.model)
    asked = {"prompt": options.prompt, "words": words, "max_length": options.max_length}
    given_keys = {key: value for key, value in asked.items() if value not in (None, {})}
    return {"name": "pretrained", "model": from_anywhere(options.model)} | given_keys
