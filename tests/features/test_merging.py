"""Copies of a row, and different rows that a front end makes the same."""

from pathlib import Path

import numpy as np
from PIL import Image

from slicebound.data.text import packed
from slicebound.features import gabor
from slicebound.stages.extract_features import PictureFolders, encoded


class Length:
    batch_rows = 2

    def __call__(self, texts):
        return np.array([len(text) for text in texts])


def table_of(texts, test_texts=(), column=None):
    table = {}
    for part, own in (("", texts), ("test_", test_texts))[: 1 + bool(test_texts)]:
        x = np.array(column)[:, None] if column and not part else np.zeros((len(own), 1))
        table |= {f"{part}x": x, f"{part}y": np.zeros(len(own)), **packed(f"{part}text", own)}
    return table


def save(name, pixels, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels)).save(name, **options)


def test_identity_follows_the_text_and_the_columns_across_both_parts():
    stored = encoded(Length(), table_of(["a", "b", "a", "a"], ["b", "c"], [0, 0, -0.0, 1]))
    assert stored["row_identity"].dtype == np.int64
    assert stored["row_identity"].tolist() == [0, 1, 0, 2]
    assert stored["test_row_identity"].tolist() == [1, 3]


def test_identity_follows_a_pictures_own_pixels(project):
    stripes = np.tile(np.uint8([0, 200]), (2, 1))
    for name, pixels in {
        "p/a/1.png": stripes,
        "p/b/1.png": stripes.T,
        "q/a/1.bmp": stripes,
    }.items():
        save(name, pixels)
    table = {"y": np.zeros(2), "test_y": np.zeros(1), "center": 0, "scale": 1}
    stored = encoded(gabor.build(), table, PictureFolders("p", "q", (1, 1, 1)))
    assert np.array_equal(*stored["x"])
    assert [*stored["row_identity"], *stored["test_row_identity"]] == [0, 1, 0]
