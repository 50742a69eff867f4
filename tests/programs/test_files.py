"""Image files as users have them, and outputs that cannot be written."""

import os
import resource
import shutil
import subprocess

import numpy as np
import PIL.Image
import pytest
from scenes import save, texture

GREY = texture(160, 120)
COLOUR = np.dstack([texture(160, 120, seed) for seed in (1, 2, 3)])


@pytest.fixture
def extract(run, tmp_path):
    def text_of(file, **settings):
        run("sift_extract", file, "--out", tmp_path / "out", "--max-features", 100, **settings)
        return (tmp_path / "out" / f"{file.name}.txt").read_text()

    return text_of


def share_found(first, second):
    a, b = (np.loadtxt(text.splitlines()[1:])[:, :2] for text in (first, second))
    return (np.linalg.norm(a[:, None] - b, axis=2).min(axis=1) < 0.5).mean()


def limit(kind, amount):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (amount, amount))}


def test_the_same_pixels_give_the_same_bytes_in_every_lossless_format(extract, tmp_path):
    expected = extract(save(tmp_path / "c.png", COLOUR))
    assert expected.startswith("100 128")
    for ending in ("bmp", "tif", "ppm"):
        assert extract(save(tmp_path / f"c.{ending}", COLOUR)) == expected
    assert extract(save(tmp_path / "alpha.png", np.dstack([COLOUR, GREY]))) == expected
    assert extract(save(tmp_path / "deep.tif", COLOUR.astype(np.uint16) * 257)) == expected
    PIL.Image.fromarray(COLOUR[..., ::-1]).save(tmp_path / "c.webp", lossless=True)
    assert extract(tmp_path / "c.webp") == expected
    PIL.Image.fromarray(GREY).convert("P").save(tmp_path / "palette.png")
    assert extract(tmp_path / "palette.png") == extract(save(tmp_path / "g.pgm", GREY))


def test_16_bits_keep_their_depth_and_12_in_16_their_contrast(extract, tmp_path):
    expected = extract(save(tmp_path / "8.png", GREY))
    assert share_found(expected, extract(save(tmp_path / "12.tif", GREY.astype(np.uint16) * 16))) == 1
    assert (
        share_found(expected, extract(save(tmp_path / "faint.png", 30000 + GREY.astype(np.uint16) * 20))) == 1
    )


@pytest.mark.parametrize(("mode", "settings"), [("L", {"progressive": True}), ("CMYK", {}), ("RGB", {})])
def test_every_kind_of_jpeg_is_read(extract, tmp_path, mode, settings):
    PIL.Image.fromarray(GREY).convert(mode).save(tmp_path / "a.jpg", quality=98, **settings)
    assert share_found(extract(save(tmp_path / "a.png", GREY)), extract(tmp_path / "a.jpg")) > 0.9


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", [2, 3, 6, 8])
def test_coordinates_and_pictures_keep_to_the_stored_raster(run, extract, tmp_path, ending, orientation):
    exif = PIL.Image.Exif()
    exif[0x112] = orientation
    plain, turned = tmp_path / f"plain.{ending}", tmp_path / f"turned.{ending}"
    PIL.Image.fromarray(GREY).save(plain)
    PIL.Image.fromarray(GREY).save(turned, exif=exif)
    assert extract(plain) == extract(turned)
    run("sift_match", turned, turned, "--out", tmp_path / "picture.png")
    assert PIL.Image.open(tmp_path / "picture.png").size == (320, 120)


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize(
    "pixels", [GREY, COLOUR, GREY.astype(np.uint16) * 257], ids=["grey", "colour", "deep"]
)
def test_a_tiff_of_many_strips_keeps_to_the_stored_raster(extract, tmp_path, pixels, orientation):
    for name, tag in (("plain.tif", 1), ("turned.tif", orientation)):
        PIL.Image.fromarray(pixels).save(
            tmp_path / name, compression="tiff_lzw", tiffinfo={0x112: tag}, strip_size=4000
        )
    assert extract(tmp_path / "plain.tif") == extract(tmp_path / "turned.tif")


def test_a_bad_file_is_named_with_its_cause(run, tmp_path):
    good = save(tmp_path / "good.png", GREY)
    contents = {
        "empty.png": (b"", "empty"),
        "text.jpg": (b"hello, world", "not an image"),
        "cut.png": (good.read_bytes()[:5000], "cut off"),
        "cut.jpg": (save(tmp_path / "good.jpg", GREY).read_bytes()[:5000], "cut off"),
        "missing.png": (None, "No such file"),
    }
    for name, (data, cause) in contents.items():
        if data is not None:
            (tmp_path / name).write_bytes(data)
        for command in (["sift_match", good], ["sift_extract", "--out", tmp_path / "out"], ["split_image"]):
            message = run(*command, tmp_path / name, fails=True)
            assert name in message
            assert cause in message
    assert list((tmp_path / "out").iterdir()) == []


def test_damaged_files_never_crash_a_program(build, tmp_path):
    random = np.random.default_rng(1)
    for ending in ("jpg", "png", "tif", "bmp"):
        whole = np.frombuffer(save(tmp_path / f"whole.{ending}", GREY[:48, :64]).read_bytes(), np.uint8)
        for number in range(40):
            damaged = whole[: random.choice([len(whole), random.integers(2, len(whole))])].copy()
            damaged[random.integers(0, len(damaged), 3)] = random.choice([0, 255, 0xD9], 3)
            (tmp_path / f"{number}.{ending}").write_bytes(damaged.tobytes())
    done = subprocess.run(
        [build / "bin/sift_extract", tmp_path, "--out", tmp_path / "out"], capture_output=True, timeout=120
    )
    assert done.returncode == 1
    assert done.stderr.count(b"Skipped") + len(list((tmp_path / "out").iterdir())) == 164


def test_an_output_that_cannot_be_written_leaves_nothing_behind(run, tmp_path):
    image = save(tmp_path / "a.png", GREY)
    out = tmp_path / "out"
    assert "out/m.png: cannot be written" in run(
        "sift_match", image, image, "--out", out / "m.png", fails=True
    )
    save(out / "m.png", GREY[:2, :2])
    before = (out / "m.png").read_bytes()
    full = limit(resource.RLIMIT_FSIZE, 1000)
    assert "m.png: cannot be written: File too large" in run(
        "sift_match", image, image, "--out", out / "m.png", fails=True, **full
    )
    assert "a.png.txt" in run("sift_extract", image, "--out", out, fails=True, **full)
    assert [file.read_bytes() for file in out.iterdir()] == [before]
    assert "No space left" in run("split_image", image, "--out", "/dev/full", fails=True)


def test_no_program_writes_over_its_input(run, tmp_path):
    image, mask = save(tmp_path / "a.png", GREY), save(tmp_path / "mask.png", GREY)
    before = image.read_bytes()
    (tmp_path / "link.png").symlink_to(image)
    for command in (
        ["sift_match", mask, image],
        ["sift_match", mask, mask, "--mask-b", image],
        ["sift_demo", "--photo", image],
        ["split_image", image],
        ["split_image", mask, "--mask", image],
    ):
        assert "link.png: is an input" in run(*command, "--out", tmp_path / "link.png", fails=True)
    assert image.read_bytes() == before


def test_output_is_the_same_where_numbers_have_commas(extract, tmp_path):
    if not (shutil.which("localedef") and os.path.exists("/usr/share/i18n/locales/de_DE")):  # noqa: PTH110
        pytest.skip("no German locale can be made")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"], check=True)
    image = save(tmp_path / "a.png", GREY)
    assert extract(image, env=os.environ | {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}) == extract(
        image
    )
