"""Copies of a row, and different rows that a front end makes the same."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from features.encoders import save_image_encoder, save_sentence_encoder, save_text_encoder
from PIL import Image

from slicebound.data.text import packed
from slicebound.errors import JobWarning
from slicebound.features import gabor, pretrained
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
    with pytest.warns(JobWarning, match="6 of 6 texts .* what the encoder leaves out"):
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
    with pytest.warns(JobWarning, match="3 of 3 rows .* 3 are pictures that differ only in"):
        stored = encoded(gabor.build(), table, PictureFolders("p", "q", (1, 1, 1)))
    assert np.array_equal(*stored["x"])
    assert [*stored["row_identity"], *stored["test_row_identity"]] == [0, 1, 0]


def test_copies_alone_give_no_warning(recwarn):
    encoded(Length(), table_of(["a", "bb", "a"], ["bb"]))
    assert not recwarn


@pytest.mark.parametrize("save_encoder", [save_text_encoder, save_sentence_encoder])
def test_a_tokenizers_reasons_are_counted_in_one_warning(tmp_path, save_encoder):
    save_encoder(tmp_path)
    texts = ["แมว", "หมา", "นก", "a " * 20 + "cat", "a " * 20 + "dog", "Cat", "dog", "dog", "a ☃"]
    with pytest.warns(JobWarning) as caught:
        encoded(pretrained.build(model=str(tmp_path)), table_of(texts, ["cat"]))
    (told,) = (str(one.message) for one in caught if one.category is JobWarning)
    for part in ("7 of 10 texts", "3 have words or a script", "2 are too long", "2 differ only in"):
        assert part in told


@pytest.mark.parametrize(("brightest", "opening"), [(100, "2 of 2 rows"), (4000, "Every picture")])
def test_nearly_black_pictures_are_told_of_until_they_are_scaled(project, brightest, opening):
    save_image_encoder("encoder")
    encoder, pixels = pretrained.build(model="encoder"), np.uint16([[0, brightest]] * 2)
    save("p/a/1.png", pixels)
    save("p/b/1.png", pixels.T)
    table, folders = {"y": np.zeros(2), "center": 0}, PictureFolders("p", None, (3, 2, 2))
    with pytest.warns(JobWarning, match=f"^{opening}.* nearly black"):
        encoded(encoder, table | {"scale": 1}, folders)
    with warnings.catch_warnings(action="error", category=JobWarning):
        encoded(encoder, table | {"scale": 1.1 * brightest / 65535}, folders)
