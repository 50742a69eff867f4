"""Which files of a folder are images, and which are their masks."""

import numpy as np
import pytest
from scenes import save, texture

IMAGE = texture(160, 120)
BLACK = np.zeros_like(IMAGE)


@pytest.fixture
def counts(run, tmp_path):
    def of_each_image(*arguments):
        out = tmp_path / "out"
        run("sift_extract", *arguments, "--out", out, "--max-features", 5)
        return {
            str(file.relative_to(out))[:-4]: int(file.read_text().split()[0]) for file in out.rglob("*.txt")
        }

    return of_each_image


def test_linked_folders_are_listed_once(counts, tmp_path):
    save(tmp_path / "photos/own/a.png", IMAGE)
    save(tmp_path / "photos/.thumbnails/a.png", IMAGE)
    save(tmp_path / "card/b.png", IMAGE)
    for link, target in {"alias": "own", "own/loop": "..", "day1": "../card", "day2": "../card"}.items():
        (tmp_path / "photos" / link).symlink_to(target)
    assert counts(tmp_path / "photos") == {"own/a.png": 5, "day1/b.png": 5}


@pytest.mark.parametrize("masks", ["masks", "photos/masks", "photos"])
def test_a_mask_has_either_name_and_is_never_taken_for_an_image(counts, tmp_path, masks):
    for name in ("a.jpg", "sub/b.JPG", "c.png"):
        save(tmp_path / "photos" / name, IMAGE)
    for name in ("a.jpg.png", "sub/b.png"):
        save(tmp_path / masks / name, BLACK)
    assert counts(tmp_path / "photos", "--masks", tmp_path / masks) == {
        "a.jpg": 0,
        "sub/b.JPG": 0,
        "c.png": 5,
    }


def test_masks_that_fit_no_image_are_refused_before_any_work(run, tmp_path):
    save(tmp_path / "photos/a.jpg", IMAGE)
    save(tmp_path / "masks/a_mask.png", BLACK)
    for program, out in (("sift_extract", ["--out", tmp_path / "out"]), ("sift_colmap", [tmp_path / "out"])):
        command = [program, tmp_path / "photos", *out, "--masks"]
        assert "such as a.jpg.png" in run(*command, tmp_path / "masks", fails=True)
        assert "nowhere: is not a folder" in run(*command, tmp_path / "nowhere", fails=True)
    assert not (tmp_path / "out").exists()
