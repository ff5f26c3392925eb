import re
import zipfile

import numpy as np
import pytest

from slicebound.data import arrays, validation
from slicebound.errors import InputError

X = np.arange(12).reshape(3, 2, 2)
Y = np.array([10, 2, 10])


@pytest.fixture
def load(tmp_path):
    def load(**contents):
        np.savez_compressed(tmp_path / "a.npz", **contents)
        return arrays.load(path=str(tmp_path / "a.npz"))

    return load


@pytest.mark.parametrize(
    ("y", "names"),
    [
        (Y, ("2", "10")),
        (Y[:, None], ("2", "10")),
        (Y.astype(np.float16), ("2", "10")),
        ([True, False, True], ("False", "True")),
        (["dog", "cat", "dog"], ("cat", "dog")),
        ([b"dog", b"cat", b"dog"], ("cat", "dog")),
    ],
)
def test_labels(load, y, names):
    data = load(x=X, y=y)
    assert (data.y.tolist(), data.y.dtype, data.class_names) == ([1, 0, 1], np.int64, names)


@pytest.mark.parametrize(
    ("saved", "loaded"), [("u1", "f4"), ("i8", "f4"), ("f2", "f4"), ("f8", "f8"), (">f8", "f8")]
)
def test_inputs_keep_their_values(load, saved, loaded):
    data = load(x=X.astype(saved), y=Y)
    assert (data.x.tolist(), data.x.dtype, data.test_x) == (X.tolist(), np.dtype(loaded), None)


def test_flat_capital_x_is_one_feature(load):
    assert load(X=[4, 5, 6], y=Y).x.tolist() == [[4], [5], [6]]


def test_test_set_follows_the_training_set(load):
    data = load(x=X, y=Y, x_test=X[:1] / 2, y_test=[10])
    assert (data.test_x.tolist(), data.test_x.dtype) == ([[[0, 0.5], [1, 1.5]]], np.float32)
    assert data.test_y.tolist() == [1]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"y": Y.astype(object)}, "y holds Python objects"),
        ({"x": np.where(X == 6, np.nan, X)}, "x[1, 1, 0] is nan"),
        ({"x": X.astype(str)}, "Save real numbers"),
        ({"x": X[:0]}, "x has shape (0, 2, 2)"),
        ({"y": Y[:2]}, "y has shape (2,), but its inputs have 3 rows"),
        ({"y": np.eye(3)}, "one-hot"),
        ({"y": [0, 0.5, 1]}, "y[1] is '0.5'"),
        ({"y": ["a", "b", "nan"]}, "y[2] is 'nan'"),
        ({"y": [1, 1, 1]}, "single class, '1'"),
        ({"x_test": X}, "no array named y_test"),
        ({"test_x": X, "test_y": Y}, "no array named x_test; it has 'x', 'y', 'test_x'"),
        ({"x_test": X[:, 0], "y_test": Y}, "x_test has rows of shape (2,)"),
        ({"x_test": X, "y_test": [3, 3, 3]}, "'3' is not among the training classes"),
        ({"x_test": X, "y_test": Y.astype(str)}, "same type"),
    ],
)
def test_faults(load, changes, expected):
    with pytest.raises(InputError, match=re.escape(expected)):
        load(**{"x": X, "y": Y, **changes})


def test_other_files(tmp_path):
    path = tmp_path / "a.npy"
    with pytest.raises(InputError, match="cannot be read"):
        arrays.load(path=str(path))
    np.save(path, X)
    with pytest.raises(InputError, match=r"numpy\.savez"):
        arrays.load(path=str(path))


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [(arrays, "MAX_BYTES", "bytes uncompressed"), (validation, "MAX_ARRAY_VALUES", "3,000 values")],
)
def test_size_limits(load, monkeypatch, module, name, expected):
    monkeypatch.setattr(module, name, 2000)
    with pytest.raises(InputError, match=expected):
        load(x=np.zeros((3, 1000)), y=Y)


def test_regression_keeps_the_units(tmp_path):
    path = str(tmp_path / "a.npz")
    np.savez(path, x=X, y=[[2**24 + 1], [2], [3]], x_test=X[:1], y_test=[0.5])
    data = arrays.load(path=path, task="regression")
    assert (data.y.tolist(), data.y.dtype, data.class_names) == ([2**24 + 1, 2, 3], "f8", ())
    assert data.test_y.tolist() == [0.5]
    for y, expected in (([1, np.nan, 2], r"y\[1\] is nan"), (list("abc"), "one real number")):
        np.savez(path, x=X, y=y)
        with pytest.raises(InputError, match=expected):
            arrays.load(path=path, task="regression")


@pytest.mark.parametrize(("rows", "expected"), [(10**12, "the limit is"), (4, "not an intact")])
def test_a_shape_is_not_taken_on_trust(tmp_path, rows, expected):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        for name in ("x.npy", "y.npy"):
            with archive.open(name, "w") as stream:
                header = {"descr": "<f8", "fortran_order": False, "shape": (rows,)}
                np.lib.format.write_array_header_2_0(stream, header)
    with pytest.raises(InputError, match=expected):
        arrays.load(path=str(tmp_path / "a.npz"))


def test_a_class_that_only_the_test_set_has_is_scored(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, y=[2, 5, 2], x_test=X, y_test=[2, 3, 9])
    data = arrays.load(path=str(tmp_path / "a.npz"))
    assert data.test_y.tolist() == [0, -1, -1]
    assert "2 of 3, count as errors" in data.notes[0]
