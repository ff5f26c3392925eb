"""Pass a stored table through a fixed encoder, and store the result as a table of its own."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from warnings import warn

import numpy as np

from slicebound import registry
from slicebound.data import sameness
from slicebound.data.images.decoding import stored_digest
from slicebound.data.images.reader import Pictures
from slicebound.data.text import unpacked
from slicebound.errors import InputError, JobWarning
from slicebound.features import merging, probes
from slicebound.features.encoder import Encoder, Rows, Scaled, Unpinned, build, features, probed
from slicebound.records import Array, Arrays, Progress, Selection
from slicebound.stages.context import Context
from slicebound.store.layout import CERTIFIED, SCORES, prefixed


@dataclass(frozen=True)
class PictureFolders:
    """Pictures that the stored table leaves out, since they are read batch by batch.

    `shape` is (channels, height, width), of which under `own_size` only the channels count.
    """

    path: str
    test_path: str | None
    shape: tuple[int, int, int]
    own_size: bool = False


@dataclass(frozen=True)
class Spec:
    """`dataset` names the stored table. A pretrained `model` is scored on it, as it came."""

    dataset: str
    encoder: Selection
    pictures: PictureFolders | None = None
    threads: int = 1
    model: Selection | None = None

    @classmethod
    def of(cls, dataset: str, encoder: Selection, threads: int = 1) -> "Spec":
        """From an encoder that has `pictures` among its options."""
        options = dict(encoder.options)
        folders = options.pop("pictures")
        pictures = PictureFolders(**folders) if folders else None
        return cls(dataset, Selection(encoder.name, options), pictures, threads)


def run(spec: Spec, context: Context) -> Arrays:
    table = context.read(spec.dataset)
    encoder = encoder_for(spec, table, context.device)
    # First, since an encoder may fill a cache of its own as it runs.
    certified = prefixed(CERTIFIED, _for_a_certificate(encoder, table, spec.pictures))
    if spec.model is None:
        return encoded(encoder, table, spec.pictures, context.progress) | certified
    tokens = encoded(encoder, table)
    return tokens | certified | prefixed(SCORES, _untuned(spec.model, tokens, context))


def _untuned(chosen: Selection, table: Arrays, context: Context) -> Arrays:
    x = np.concatenate([table[name] for name in ("x", "test_x") if name in table])
    model = registry.build("model", chosen, x.shape[1:], max(1, len(table["class_names"])))
    model.move(context.device, x)
    model.follow(context.checkpoint, context.progress, x, len(x))
    model.certified_outputs(np.zeros(model.size), x)
    return model.scores()


def _for_a_certificate(encoder: Encoder, table: Arrays, pictures: PictureFolders | None) -> Arrays:
    """A custom encoder's numbers, and any encoder's features for made-up rows, if it takes them."""
    arrays = prefixed("frozen/", encoder.frozen()) if isinstance(encoder, Unpinned) else {}
    like = np.empty((0, *pictures.shape)) if pictures else table["x"]
    x = probes.like(like) if unpacked("text", table) is None else None
    with suppress(InputError):
        arrays[probes.OUTPUTS] = probed(encoder, x)
        arrays |= {} if x is None else {probes.INPUTS: x}
    return arrays


def encoder_for(spec: Spec, table: Arrays, device: str = "cpu") -> Encoder:
    names = [name.decode() for name in table["class_names"]]
    return build(spec.encoder, names, device, bool(spec.pictures and spec.pictures.own_size))


def encoded(
    encoder: Encoder,
    table: Arrays,
    pictures: PictureFolders | None = None,
    progress: Progress = lambda share: None,
) -> Arrays:
    """The arrays of `prepare_data`, with features in place of `x` and `test_x`.

    `row_identity` and `test_row_identity` are equal where the rows were, before the front end.
    """
    parts = [part for part in ("", "test_") if f"{part}y" in table]
    counts = np.cumsum([0, *(len(table[f"{part}y"]) for part in parts)])
    result = {name: array for name, array in table.items() if name != "feature_names"}
    given = [inputs(table, part, pictures) for part in parts]
    texts = [unpacked(f"{part}text", table) for part in parts]
    for place, part in enumerate(parts):
        span = counts[place : place + 2] / counts[-1]
        result[f"{part}x"] = features(
            encoder,
            given[place],
            texts[place],
            lambda share, span=span: progress(span[0] + share * (span[1] - span[0])),  # type: ignore[misc]
        )
    raw = [one.rows if isinstance(one, Scaled) else one for one in given]
    own = row_identity(raw, texts)
    x = np.concatenate([result[f"{part}x"].reshape(len(table[f"{part}y"]), -1) for part in parts])
    if texts[0] is not None:
        every = [text for part in texts for text in part or ()]
        told = merging.of_texts(encoder, every, x[:, : x.shape[1] - table["x"].shape[1]])
    else:
        is_dark = getattr(encoder, "rounds_pixels", False) and merging.are_dark(given)
        told = merging.of_arrays(own, _as_read(raw) if pictures else own, x, is_dark)
    if told:
        warn(told, JobWarning, stacklevel=2)
    # A reader that stores pictures has numbered them itself, from their files.
    return sameness.identity_arrays(own, counts[1]) | result


def row_identity(parts: Sequence[Rows], texts: Sequence[Sequence[str] | None]) -> Array:
    """Number the rows of all parts by their raw inputs: text and columns, or the picture."""
    if folders := [part for part in parts if isinstance(part, Pictures)]:
        files = [file for part in folders for file in part.files]
        return sameness.refined(_as_read(folders), lambda row: stored_digest(files[row]))
    return sameness.numbered(
        (sameness.digest(row), text and text[at])
        for part, text in zip(parts, texts, strict=True)
        for at, row in enumerate(part[:])
    )


def _as_read(parts: Sequence[Rows]) -> Array:
    folders = (part for part in parts if isinstance(part, Pictures))
    return sameness.numbered(one for part in folders for one in part.digests())


def inputs(table: Arrays, part: str, pictures: PictureFolders | None) -> Rows:
    """The scaled x of the training rows, or with `part` as "test_", of the test rows."""
    if pictures is None:
        return table[f"{part}x"]
    path = str(pictures.test_path) if part else pictures.path
    rows = Pictures(path, pictures.shape, pictures.own_size)
    return Scaled(rows, table["center"], table["scale"])
