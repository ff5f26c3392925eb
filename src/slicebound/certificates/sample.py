"""Read a certificate's data again, and find the rows that it trained on and counts."""

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from slicebound import registry
from slicebound.certificates.comparison import MismatchError, same_data
from slicebound.certificates.draws import Draws, KeptDivision, check_rows
from slicebound.certificates.folder import RECORD
from slicebound.certificates.model import CertifiedModel
from slicebound.certificates.parts import Parts
from slicebound.config.data import DRAWING, Finite
from slicebound.config.data import Table as TableSection
from slicebound.data import identity, sameness
from slicebound.data.dataset import Dataset
from slicebound.data.division import Division
from slicebound.data.finite import Table
from slicebound.data.images.reader import Pictures
from slicebound.data.label_noise import NoisyLabels
from slicebound.data.source import Source
from slicebound.data.validation import MAX_ARRAY_VALUES, check_size
from slicebound.errors import InputError
from slicebound.records import Points, Selection, Settings
from slicebound.sampling.sampling import Sampling
from slicebound.seeding import Streams
from slicebound.stages import extract_features, prepare_data


@dataclass(frozen=True)
class Sample:
    """`training` (n,) are the certified run's points, and `source` has all other rows.

    `dataset` is a table as it was read.
    """

    source: Source
    sampling: Sampling
    training: Points
    dataset: Dataset | None


def find_sample(
    parts: Parts, model: CertifiedModel, draws: Draws, data: Path | None, test: Path | None
) -> Sample:
    """The points' inputs are as the network is given them."""
    certificate, section = parts.certificate, parts.config.data
    n = certificate.training_rows
    width = max(10, section.traits.dim or 0, math.prod(certificate.feature_shape))
    if section.sampling != "all":
        check_size(f"The sample in {RECORD}", n * width, MAX_ARRAY_VALUES, "values")
    if not section.traits.path and (data or test):
        raise InputError(f"The data is {section.name}, and no file. Remove --data and --test.")
    law: Source
    dataset = None
    if isinstance(section, Finite):
        division = Division(certificate.seed, parts.config.holdout, section.reserve)
        if parts.config.sampling.trains_once:
            division = KeptDivision(**vars(division), draws=draws)
        law, dataset = _table(parts, model, section, division, _paths(parts, data, test))
    else:
        law = _generated(parts)
    sampling: Sampling = registry.build("sampling", Selection(section.sampling))
    streams = Streams(certificate.seed, certificate.d, n, 0)
    available = len(law.rows.training) if isinstance(law, Table) else 0
    if problem := parts.config.sampling.size_problem([n], available):
        raise MismatchError(f"The data does not give {n:,} training rows: {problem}.")
    source = sampling.source(law, streams)
    training = source.draw(streams.each("sample", [0]), n)[0]
    if law.table is None:
        training = replace(training, pool_x=model.prepared(training.pool_x))
    else:
        rows = draws.confirmed("training_rows", training.rows, "the split")
        check_rows(rows, law.table.shape[0], distinct=not sampling.with_replacement)
        training = law.table[rows]
    return Sample(source, sampling, training, dataset)


def _generated(parts: Parts) -> Source:
    certificate, section = parts.certificate, parts.config.data
    chosen = parts.selection(section, frozenset(DRAWING))
    with parts.workspace():
        law = registry.build("source", chosen, certificate.seed, certificate.training_rows)
    if law.classes != len(certificate.class_names):
        raise MismatchError("The sampler's classes are not those of the model.")
    chance = section.traits.label_noise
    return NoisyLabels(law, chance) if chance else law


def _paths(parts: Parts, data: Path | None, test: Path | None) -> Settings:
    """The reader's paths, once their hashes match. The JSON's own are only names to look for."""
    certificate, section = parts.certificate, parts.config.data
    if (known := section.traits.path) is None:
        return {}
    if data is None:
        raise InputError(f"Name the data with --data. It was called {Path(known).name!r}.")
    sha256 = partial(identity.data_sha256, section.name, edition=certificate.reading)
    wanted = {"path": certificate.data_sha256}
    given = {"path": data, "test_path": test}
    if section.traits.test_path:
        wanted["test_path"] = certificate.test_sha256
        if not test and sha256(str(data)) == certificate.test_sha256:
            given = {"path": None, "test_path": data}
    elif test:
        raise InputError("The certificate used no separate test file. Remove --test.")
    paths = {}
    for key, expected in wanted.items():
        name = Path(getattr(section, key)).name
        path = given[key] or data.parent / name
        if not given[key] and (name in ("", "..") or not path.exists()):
            raise InputError(
                f"The certificate rests on two files, and {name!r} does not lie beside {data}. "
                "Name the training data with --data, and the test data with --test."
            )
        same_data(path, expected, sha256(str(path)))
        paths[key] = str(path)
    return paths


def _table(
    parts: Parts, model: CertifiedModel, section: Finite, division: Division, paths: Settings
) -> tuple[Table, Dataset]:
    """The encoding and the scaling are found anew, and must be those in the folder."""
    certificate, chance = parts.certificate, section.label_noise
    reader = section.reader_options(section.model_dump(exclude={"name"})) | paths
    reader |= {"reading": certificate.reading} if section.name == "images" else {}
    may_stream = parts.config.features and not section.standardize
    streamed = getattr(section, "shape", None) if may_stream else None
    reader |= {"decode": False} if streamed else {}
    if isinstance(section, TableSection):
        reader |= {"known": certificate.layout, "reading": certificate.reading}
        reader |= {"by": certificate.asked.by, "only_text": bool(parts.config.pretrained)}
    spec = prepare_data.Spec(
        section.name,
        reader,
        bool(section.standardize),
        section.center,
        section.scale,
        prepare_data.LabelNoise(chance, certificate.seed) if chance else None,
        division,
    )
    dataset = prepare_data.read(spec)
    if not paths and identity.values_sha256(dataset) != certificate.data_sha256:
        raise MismatchError(f"This machine's {section.name} is not the data that was certified.")
    arrays = prepare_data.stored(spec, dataset)
    for what, claimed, found in (
        ("class names", certificate.class_names, dataset.class_names),
        ("columns", certificate.layout, dataset.layout),
        ("rows' shapes", certificate.input_shape, streamed or dataset.x.shape[1:]),
        ("test rows", certificate.has_test_set, dataset.test_y is not None),
    ):
        if claimed != found:
            raise MismatchError(f"The {what} in {RECORD} are not those of the data.")
    for name in ("center", "scale"):
        own, found = parts.folder.arrays[name], arrays[name]
        if own.shape != found.shape or not (abs(own - found) <= 1e-9 * arrays["scale"]).all():
            raise MismatchError(f"The model's `{name}` is not what the permitted rows give.")
    raw, texts = [], []
    for part in ("", "test_")[: 1 + certificate.has_test_set]:
        x = getattr(dataset, f"{part}x")
        if streamed:
            x = Pictures(paths[f"{part}path"], streamed, parts.own_size, certificate.reading)
        raw.append(x if streamed else arrays[f"{part}x"])
        texts.append(getattr(dataset, f"{part}text"))
        arrays[f"{part}x"] = model.prepared(x, texts[-1])
    if parts.encoder:
        own = extract_features.row_identity(raw, texts)
        arrays = sameness.identity_arrays(own, len(dataset.y)) | arrays
    return Table(arrays, division), dataset
