import gzip
import struct

import numpy as np
import pytest

from slicebound.data.images import idx
from slicebound.errors import InputError
from slicebound.store import fingerprint

IMAGES = np.arange(0, 270, 15).reshape(3, 2, 3)
TRAIN_X, TRAIN_Y = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"
TEST_X, TEST_Y = "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"


def header(*shape):
    return struct.pack(f">4B{len(shape)}I", 0, 0, 8, len(shape), *shape)


def encode(values):
    array = np.array(values, dtype=np.uint8)
    return header(*array.shape) + array.tobytes()


CONTENTS = {
    TRAIN_X: encode(IMAGES),
    TRAIN_Y: encode([10, 2, 10]),
    TEST_X: encode(IMAGES[2:]),
    TEST_Y: encode([10]),
}


def write(folder, contents):
    for name, data in contents.items():
        if data is not None:
            (folder / name).write_bytes(data)
    return str(folder)


@pytest.mark.parametrize("separator", ["-", "."])
@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".gz", gzip.compress)])
def test_layouts(tmp_path, separator, suffix, pack):
    contents = {
        name.replace("-idx", f"{separator}idx") + suffix: pack(data)
        for name, data in CONTENTS.items()
    }
    path = write(tmp_path, contents)
    data = idx.load(path=path)
    assert idx.files(path) == [tmp_path / name for name in contents]
    assert (data.x.shape, data.x.dtype, data.y.dtype) == ((3, 1, 2, 3), np.float32, np.int64)
    np.testing.assert_allclose(data.x[:, 0], IMAGES / 255, rtol=1e-6)
    np.testing.assert_array_equal(data.test_x, data.x[2:])
    assert (data.y.tolist(), data.test_y.tolist()) == ([1, 0, 1], [1])
    assert data.class_names == ("2", "10")


def test_test_set_is_optional(tmp_path):
    path = write(tmp_path, {**CONTENTS, TEST_X: None, TEST_Y: None})
    assert idx.load(path=path).test_x is None
    assert idx.files(path) == [tmp_path / TRAIN_X, tmp_path / TRAIN_Y]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({TEST_Y: None}, f"has no {TEST_Y}"),
        ({TRAIN_X: encode(IMAGES)[:-1]}, "shorter than the 18 values"),
        ({TRAIN_X: encode(IMAGES) + b"\0"}, "longer than the 18 values"),
        ({TRAIN_X: header(2**31, 28, 28)}, "the limit is 500,000,000"),
        ({TRAIN_X: header(0, 28, 28)}, "empty shape"),
        ({TRAIN_X: encode([1] * 20)}, "lacks the header of an idx3"),
        ({TRAIN_X: None, f"{TRAIN_X}.gz": gzip.compress(encode(IMAGES))[:-12]}, "cannot be read"),
        ({TRAIN_Y: encode([1, 2])}, "has 3 images, but .* has 2 labels"),
        ({TRAIN_Y: encode([1, 1, 1])}, "single class"),
        ({TEST_X: encode(IMAGES[:1, :1])}, r"shape \(1, 3\)"),
        ({TEST_Y: encode([7])}, "'7' is not among the training classes"),
    ],
)
def test_faults(tmp_path, changes, expected):
    with pytest.raises(InputError, match=expected):
        idx.load(path=write(tmp_path, CONTENTS | changes))


@pytest.mark.parametrize("folder", ["absent", "."])
def test_missing_data_names_the_package(tmp_path, folder):
    with pytest.raises(InputError, match="dataset-fashion-mnist"):
        idx.files(str(tmp_path / folder))


def test_each_file_in_a_folder_of_its_own_name_is_read_and_hashed(tmp_path):
    flat = fingerprint.user_file("idx", write(tmp_path, CONTENTS))
    for name, data in CONTENTS.items():
        (tmp_path / name).unlink()
        (tmp_path / name).mkdir()
        write(tmp_path / name, {name: data})
    assert idx.load(path=str(tmp_path)).y.tolist() == [1, 0, 1]
    assert fingerprint.user_file("idx", str(tmp_path)) == flat
    write(tmp_path / TRAIN_Y, {TRAIN_Y: encode([2, 2, 10])})
    assert fingerprint.user_file("idx", str(tmp_path)) != flat
