"""The manual's links, and the Python examples of the README and the guide. tests/install has C and C++."""

import re
import subprocess
import sys

import cv2
import numpy as np
import PIL.Image
import pytest
from manual import ROOT, examples
from scenes import corner_error

GUIDE = examples("docs/guide.md", "python")
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def turn(degrees, zoom, centre=256):
    return np.vstack([cv2.getRotationMatrix2D((centre, centre), degrees, zoom), [0, 0, 1]])


def true_camera(name):
    """Its rotation and its centre."""
    rotation, centre = cv2.decomposeProjectionMatrix(np.loadtxt(f"{name}.P"))[1:3]
    return rotation, centre[:3, 0] / centre[3]


def test_the_readme_draws_its_picture(tmp_path, monkeypatch):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)
    (code,) = examples("README.md", "python").values()
    exec(code, names := {})
    assert corner_error(names["H"], turn(30, 1, 255.5)) < 0.5
    assert PIL.Image.open("matches.jpg").size == (1024, 512)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guide")
    subprocess.run([sys.executable, ROOT / "bench/guide_files.py", folder], check=True)
    return folder


@pytest.fixture
def follow(files, monkeypatch):
    """Runs the guide's first lines and those under a heading, and gives their variables."""
    monkeypatch.chdir(files)

    def run(heading):
        exec(GUIDE["Which call to take"] + GUIDE[heading], names := {})
        return names

    return run


def test_each_section_of_the_guide_is_followed_here():
    followed = re.findall(r'follow\("(.*?)"\)', (ROOT / "tests/python/test_manual.py").read_text())
    assert set(list(GUIDE)[1:]) <= set(followed)


def test_the_guide_matches_two_images(follow):
    names = follow("Match two images")
    (first, start), (second, end) = true_camera("photos/0"), true_camera("photos/2")
    assert abs(names["R"] - second @ first.T).max() < 0.01
    assert names["t"] @ second @ (start - end) > 0.999 * np.linalg.norm(start - end)


def test_the_guide_registers_across_sensors(follow):
    names = follow("Register across sensors")
    assert corner_error(np.linalg.inv(names["found"].matrix), turn(35, 1.15), 512, 512) < 2
    assert names["registered"].shape == names["visible"].shape


def test_the_guide_finds_an_object(follow, capsys):
    outline = follow("Find an object")["outline"]
    assert abs(outline - [[299, 300], [299, 460], [99, 460], [99, 300]]).max() < 0.5
    assert capsys.readouterr().out == "visible.jpg\n"


def test_the_guide_tracks(follow):
    whole = np.array(
        [path for path in follow("Track points through a video")["paths"].values() if len(path) == 8]
    )
    expected = cv2.perspectiveTransform(whole[None, :, 0], turn(7, 1.256 / 1.2))[0]
    assert np.sum(np.linalg.norm(whole[:, -1] - expected, axis=1) < 0.5) > 300


def test_the_guide_stitches(follow):
    mosaic, photo = follow("Stitch")["mosaic"], cv2.imread("visible.jpg", cv2.IMREAD_GRAYSCALE)
    assert cv2.absdiff(mosaic[12:, :510], photo[12:300, :510]).mean() < 2


def test_the_guide_reconstructs_and_then_localises(follow):
    pycolmap = pytest.importorskip("pycolmap")
    images = list(follow("Reconstruct")["model"].images.values())
    assert len(images) == 5
    to_room = pycolmap.estimate_sim3d(
        np.array([image.projection_center() for image in images]),
        np.array([true_camera(f"photos/{image.name[:-4]}")[1] for image in images]),
    )
    names = follow("Localise a photo")
    assert np.linalg.norm(to_room * (-names["R"].T @ names["t"]) - true_camera("new")[1]) < 0.05


def test_links_lead_to_a_file_and_its_heading():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings], page
