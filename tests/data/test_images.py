"""Folders of pictures as people have them."""

import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from slicebound.data import validation
from slicebound.data.images import decoding
from slicebound.data.images import reader as images
from slicebound.data.images.reader import Pictures
from slicebound.errors import InputError
from slicebound.store import fingerprint

GRAY = np.array([[0, 51, 102], [153, 204, 255]], dtype=np.uint8)


def save(name, picture=None, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    (picture or Image.fromarray(GRAY)).save(name, **options)


@pytest.fixture(autouse=True)
def folder(project):
    save("p/dog/1.png")
    save("p/elk/1.png")


def test_pictures_of_one_small_size_keep_their_pixels():
    data = images.load(path="p")
    assert (data.x.shape, data.x.dtype, data.notes) == ((2, 1, 2, 3), np.float32, ())
    np.testing.assert_allclose(data.x[0, 0], GRAY / 255, rtol=1e-6)
    assert (data.y.tolist(), data.class_names) == ([0, 1], ("dog", "elk"))


@pytest.mark.parametrize("color", [False, True])
@pytest.mark.parametrize(
    ("name", "picture"),
    [
        *((f"{mode}.tif", Image.fromarray(GRAY).convert(mode)) for mode in ("CMYK", "RGBA", "LA")),
        *((f"1.{suffix}", Image.fromarray(GRAY)) for suffix in ("jp2", "tga", "sgi", "dds")),
        ("palette.GIF", Image.fromarray(GRAY).convert("RGB").quantize()),
        ("16 bits.PNG", Image.fromarray(GRAY.astype(np.uint16) * 257)),
        ("16 bits.pgm", Image.fromarray(GRAY.astype(np.uint16) * 257)),
        ("big-endian.tif", Image.fromarray((GRAY.astype(np.uint16) * 257).astype(">u2"))),
        ("floats.tiff", Image.fromarray((GRAY / 255).astype(np.float32))),
        ("ink.png", Image.fromarray(np.stack([0 * GRAY, 255 - GRAY], axis=2))),
    ],
)
def test_every_mode_gives_the_same_brightness(name, picture, color):
    save(f"p/cat/{name}", picture)
    x = images.load(path="p", color=color).x
    np.testing.assert_allclose(x[0], np.tile(GRAY / 255, (3 if color else 1, 1, 1)), atol=1e-6)


def test_colors_are_red_green_and_blue_and_transparent_is_white():
    picture = Image.new("P", (3, 2))
    picture.putpalette([255, 51, 0, 0, 0, 0])
    picture.putpixel((1, 0), 1)
    save("p/cat/1.png", picture, transparency=1)
    np.testing.assert_allclose(images.load(path="p").x[0, :, 0, :2].T, [[1, 0.2, 0], [1, 1, 1]])


@pytest.mark.parametrize("suffix", ["png", "tif", "JPG"])
def test_a_picture_is_turned_upright(suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    save(f"p/cat/1.{suffix}", Image.fromarray(np.rot90(GRAY)), exif=exif, quality=100)
    np.testing.assert_allclose(images.load(path="p").x[0, 0], GRAY / 255, atol=0.02)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation_is_pillows(suffix, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    save(name := f"1.{suffix}", exif=exif, lossless=True)
    with Path(name).open("rb") as file:
        upright = np.asarray(ImageOps.exif_transpose(Image.open(file)).convert("L"))
    assert decoding.header(Path(name))[0] == upright.shape
    np.testing.assert_allclose(decoding.pixels(Path(name), 1, None, 2)[0], upright / 255, atol=1e-6)


def test_odd_metadata_is_no_obstacle():
    # Turned by a quarter, with a resolution that is text where a fraction belongs.
    tags = struct.pack("<HHIHH", 274, 3, 1, 6, 0) + struct.pack("<HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    save("p/cat/1.jpg", Image.fromarray(np.rot90(GRAY)), exif=exif, quality=100)
    save("p/cat/2.png", exif=b"Exif\0\0no table of tags")
    save("p/cat/3.png", icc_profile=bytes(2_000_000))
    usual = PngImagePlugin.MAX_TEXT_CHUNK
    x = images.load(path="p").x
    np.testing.assert_allclose(x[:3, 0], [GRAY / 255] * 3, atol=0.02)
    assert usual == PngImagePlugin.MAX_TEXT_CHUNK


@pytest.mark.parametrize(
    ("ink", "opacity", "expected"),
    [(255, 255, [1, 0]), (230, 255, [230 / 255, 0]), (0, 255, [0, 1]), (0, 17, [14 / 15, 1])],
)
def test_a_drawing_on_a_clear_ground_stays_visible(ink, opacity, expected):
    save("1.png", Image.fromarray(np.uint8([[[ink, opacity], [ink, 0]]])))
    assert Pictures([Path("1.png")], (1, 1, 2))[:].ravel() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("own", "read"), [((30, 50), (30, 50)), ((2100, 2400), (1050, 1200)), ((1, 9000), (1, 64))]
)
def test_a_picture_of_its_own_size_is_only_kept_within_bounds(own, read):
    save("1.png", Image.new("L", own[::-1]))
    assert Pictures([Path("1.png")], (3, 224, 224), own_size=True)[:1].shape == (1, 3, *read)


def test_pictures_that_reading_makes_the_same_are_told_of_and_are_no_copies():
    save("p/cat/1.png", Image.fromarray(GRAY[::-1]))
    data = images.load(path="p", size=1)
    assert data.row_identity.tolist() == [0, 1, 1]
    assert "3 of 3 pictures, such as p/cat/1.png, are read the same" in data.notes[-1]


@pytest.mark.parametrize(
    "names", [("training_set", "test_set"), ("seg_train", "seg_test"), ("TrainData", "Val Data")]
)
def test_the_parts_of_a_split_are_no_classes(names):
    for name in names:
        save(f"s/{name}/1.png")
    assert "If these folders are parts of a data set" in images.load(path="s").notes[0]
    save(f"s/{names[0]}/dog/1.png")
    with pytest.raises(InputError, match="not classes"):
        images.load(path="s")


def test_classes_with_folders_of_their_own_are_read():
    for name in ("freight_train/a", "toy_train/a", "valley/a", "valley/b"):
        save(f"s/{name}/1.png")
    assert images.load(path="s").notes == ()
    for name in ("freight_train/b", "toy_train/b"):
        save(f"s/{name}/1.png")
    assert "If these folders are parts of a data set" in images.load(path="s").notes[0]


def test_mixed_sizes_are_resized():
    save("p/cat/1.jpg", Image.new("L", (300, 200), 102))
    data = images.load(path="p")
    assert data.x.shape == (3, 1, 32, 32)
    assert "3 of 3 pictures were resized to 32 × 32" in data.notes[0]
    np.testing.assert_allclose(images.load(path="p", size=[4, 5]).x[0, 0], np.full((4, 5), 0.4))


def test_stray_files_change_neither_the_rows_nor_the_hash():
    before = fingerprint.user_file("images", "p")
    for name in ("cover.png", "dog/._1.png", ".cache/1.png", "__MACOSX/dog/1.png"):
        save(f"p/{name}")
    for name in ("dog/notes.txt", "dog/Thumbs.db"):
        Path("p", name).write_text("x")
    Path("p/empty").mkdir()
    Path("p/dog/loop").symlink_to(Path("p").resolve())
    data = images.load(path="p")
    assert (len(data.y), fingerprint.user_file("images", "p")) == (2, before)
    assert "left out 'cover.png', 'dog/notes.txt', 'empty/'," in data.notes[0]


def test_the_hash_follows_content_and_classes_but_not_the_place():
    hashes = [fingerprint.user_file("images", "p")]
    assert fingerprint.user_file("images", shutil.copytree("p", "q")) == hashes[0]
    for change in (
        lambda: save("p/dog/1.png", Image.fromarray(GRAY[::-1])),
        lambda: save("p/dog/more/2.PNG"),
        lambda: Path("p/dog/more").rename("p/elk/more"),
        lambda: Path("p/elk").rename("p/emu"),
    ):
        change()
        hashes.append(fingerprint.user_file("images", "p"))
    assert len(set(hashes)) == 5


def test_test_pictures_take_the_classes_and_shape_of_the_first():
    save("q/elk/1.png", Image.new("RGB", (9, 9)))
    data = images.load(path="p", test_path="q")
    assert (data.test_x.shape, data.test_y.tolist()) == ((1, 1, 2, 3), [1])
    save("q/cat/1.png")
    data = images.load(path="p", test_path="q")
    assert (data.test_y.tolist(), data.class_names) == ([-1, 1], ("dog", "elk"))
    assert "1 of 2 pictures are in 'cat', which the training folder lacks" in data.notes[0]
    shutil.rmtree("q/elk")
    with pytest.raises(InputError, match="none of the training classes"):
        images.load(path="p", test_path="q")


@pytest.mark.parametrize("kept", [0, 45])
def test_a_damaged_picture_is_named(kept):
    Path("p/dog/2.png").write_bytes(Path("p/dog/1.png").read_bytes()[:kept])
    with pytest.raises(InputError, match=r"p/dog/2\.png is not an intact picture") as caught:
        images.load(path="p")
    assert "remove" not in str(caught.value)


def test_wrong_folders():
    for name in ("s/train/dog/1.png", "s/test/dog/1.png", "w/all/dog/1.png"):
        save(name)
    expected = {"s": "not classes", "w": "single folder", "p/dog": "no folder", "z": "not a folder"}
    for path, message in expected.items():
        with pytest.raises(InputError, match=message):
            images.load(path=path)


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [(decoding, "MAX_PIXELS", "2 × 3 pixels"), (validation, "MAX_ARRAY_VALUES", "Lower `size`")],
)
def test_limits(monkeypatch, module, name, expected):
    monkeypatch.setattr(module, name, 5)
    with pytest.raises(InputError, match=expected):
        images.load(path="p")
