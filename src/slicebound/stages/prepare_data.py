"""Read a table once and store it, so that later jobs and readers need no original file."""

import json
from dataclasses import asdict, dataclass

import numpy as np

from slicebound import registry, seeding
from slicebound.data import identity, sameness, text
from slicebound.data.categories import known_from
from slicebound.data.dataset import Dataset
from slicebound.data.division import Division
from slicebound.data.label_noise import corrupted
from slicebound.records import Array, Arrays, Settings
from slicebound.stages.context import Context
from slicebound.tables.unseen import packed

# A table of more values is scaled in parts, and stored in float32, as a network is given it.
LARGE = 2**23


@dataclass(frozen=True)
class LabelNoise:
    """The chance that a label is replaced. A table is corrupted once for each seed."""

    chance: float
    seed: int


@dataclass(frozen=True)
class Spec:
    """`name` selects the reader, and `reader` holds the arguments of its `load`.

    Where the table is a sample, `division` says which of its rows may fit the scaling, and
    give the lists of categories.
    """

    name: str
    reader: Settings
    standardize: bool
    center: float
    scale: float
    label_noise: LabelNoise | None = None
    division: Division | None = None


def run(spec: Spec, context: Context) -> Arrays:
    dataset = read(spec)
    if dataset.subgroups:
        # They have a job of their own, so that asking for them trains nothing again.
        return packed("held_out", dataset.subgroups) | packed("test", dataset.test_subgroups)
    return stored(spec, dataset) | {"facts": np.frombuffer(_facts(spec, dataset), np.uint8)}


def _facts(spec: Spec, dataset: Dataset) -> bytes:
    """What a certificate says of its data, as JSON."""
    path, test_path = spec.reader.get("path"), spec.reader.get("test_path")
    own = identity.data_sha256(spec.name, path) if path else identity.values_sha256(dataset)
    test = identity.data_sha256(spec.name, test_path) if test_path else None
    layout = asdict(dataset.layout) if dataset.layout else None
    return json.dumps({"sha256": own, "test_sha256": test, "layout": layout}).encode()


def read(spec: Spec) -> Dataset:
    dataset = registry.load("dataset", spec.name).load(**spec.reader)
    if (division := spec.division) and (division.holdout or division.reserve):
        return known_from(dataset, division.rows(len(dataset.y), dataset.groups).for_scaling)
    return dataset


def stored(spec: Spec, dataset: Dataset) -> Arrays:
    """The artifact's arrays. The notes stay out, since they name files, which may move."""
    names = ("x", "y", "test_x", "test_y", "groups", "test_groups", "places")
    arrays = {name: one for name in names if (one := getattr(dataset, name)) is not None}
    for name, texts in (("text", dataset.text), ("test_text", dataset.test_text)):
        arrays |= {} if texts is None else text.packed(name, texts)
    if dataset.row_identity is not None:
        arrays |= sameness.identity_arrays(dataset.row_identity, len(dataset.y))
    if noise := spec.label_noise:
        for name in {"y", "test_y"} & arrays.keys():
            arrays[f"clean_{name}"] = arrays[name]
            rng = seeding.generator(noise.seed, f"label noise in {name}")
            arrays[name] = corrupted(arrays[name], len(dataset.class_names), noise.chance, rng)
    center, spread = np.zeros(1), np.ones(1)
    if spec.standardize:
        x, division = dataset.x, spec.division
        rows = division.rows(len(x), dataset.groups).for_scaling if division else slice(None)
        columns = np.array_split(x, min(x.shape[1], 1 + x.size // LARGE) or 1, axis=1)
        center, spread = map(
            np.concatenate, zip(*(_moments(one[rows]) for one in columns), strict=True)
        )
    arrays |= {"center": center + spec.center, "scale": spread * spec.scale}
    tokens = dataset.x.dtype.kind == "i"
    for name in () if tokens else {"x", "test_x"} & arrays.keys():
        arrays[name] = _scaled(arrays[name], arrays["center"], arrays["scale"])
    return arrays | {
        key: np.array([name.encode() for name in getattr(dataset, key)], dtype=bytes)
        for key in ("class_names", "feature_names")
    }


def _moments(x: Array) -> tuple[Array, Array]:
    varies = x.min(axis=0) < x.max(axis=0)
    return x.mean(axis=0, dtype=np.float64), np.where(varies, x.std(axis=0, dtype=np.float64), 1)


def _scaled(x: Array, center: Array, scale: Array) -> Array:
    scaled = np.empty(x.shape, np.float32 if x.size > LARGE else x.dtype)
    for source, target in zip(
        *(np.array_split(one, 1 + x.size // LARGE) for one in (x, scaled)), strict=True
    ):
        part = source.copy()
        part -= center
        part /= scale
        target[:] = part
    return scaled
