"""A database's features, and the manual's lines that find a camera with them."""

import contextlib
import shutil
import sqlite3
import tarfile
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import runs
from databases import query
from manual import examples
from scenes import room, save, texture

import cudasift

pycolmap = pytest.importorskip("pycolmap")
ROOT = Path(__file__).parents[2]
EXAMPLE = examples("docs/guide.md", "python")["Localise a photo"]


def centre_of(view):
    angle = 0.45 + 0.11 * view
    return np.array([7 * np.cos(angle), 7 * np.sin(angle), 3 + 0.3 * (view % 2)])


def shoot_sideways(path, view):
    """A file whose EXIF says that it is turned."""
    exif = PIL.Image.Exif()
    exif[0x112] = 6
    path.parent.mkdir(exist_ok=True)
    PIL.Image.fromarray(np.rot90(room(view))).save(path, exif=exif, quality=95)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A model in the room's own frame, of photos that were shrunk, and turned for upright features."""
    folder = tmp_path_factory.mktemp("scene")
    views = {f"{view}.jpg": view for view in (0, 1, 3, 4)}
    for name, view in views.items():
        shoot_sideways(folder / "photos" / name, view)
    camera = {"single_camera": True, "camera_model": "SIMPLE_PINHOLE", "camera_params": [480, 150, 200]}
    flags = {"preset": "quality", "upright": True, "max_features": 1000, "max_image_size": 340}
    cudasift.make_colmap_database(folder / "photos", folder / "database.db", **camera, **flags)
    mapping = {"ba_refine_focal_length": False, "num_threads": 1, "min_model_size": 3}
    model = pycolmap.incremental_mapping(
        folder / "database.db", folder / "photos", folder / "sparse", mapping
    )[0]
    found = [model.find_image_with_name(name).projection_center() for name in views]
    model.transform(pycolmap.estimate_sim3d(np.array(found), np.array(list(map(centre_of, views.values())))))
    model.write(folder / "sparse/0")
    return folder


@pytest.fixture
def folder(scene, tmp_path, monkeypatch):
    shutil.copytree(scene, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def localise():
    names = {}
    exec(EXAMPLE, names)
    return None if names["R"] is None else -names["R"].T @ names["t"]


@pytest.mark.parametrize("age", [None, runs.as_second_release, runs.as_first_release])
def test_the_manual_localises_a_photo_in_ten_lines(folder, age):
    assert len(EXAMPLE.splitlines()) <= 10
    if age:
        age(folder / "database.db")
    shoot_sideways(folder / "new.jpg", 2)
    assert np.linalg.norm(localise() - centre_of(2)) < 0.02


def test_a_photo_of_another_scene_gets_no_pose(folder):
    save(folder / "new.jpg", texture(300, 400, 9))
    assert localise() is None


def test_a_stored_photo_is_extracted_as_it_was(folder):
    stored = cudasift.ColmapFeatures("database.db")
    assert list(stored) == ["0.jpg", "1.jpg", "3.jpg", "4.jpg"]
    assert stored.options == cudasift.Options.preset("quality", upright=True, max_features=1000)
    assert stored.max_image_size == 340
    old, new = stored["3.jpg"], stored.extract(folder / "photos/3.jpg")
    assert np.array_equal(old.descriptors, new.descriptors)
    for field in "xy", "scale", "angle", "shape":
        np.testing.assert_allclose(getattr(old, field), getattr(new, field), atol=1e-3, err_msg=field)
    image = pycolmap.Reconstruction("sparse/0").find_image_with_name("3.jpg")
    np.testing.assert_allclose(old.xy + 0.5, [point.xy for point in image.points2D], atol=1e-4)


@pytest.mark.parametrize(
    "archive", sorted((ROOT / "tests/releases").glob("*.tar.gz")), ids=lambda one: one.name
)
def test_each_releases_database_is_read_and_left_as_it_was(archive, tmp_path):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    before = (tmp_path / "database.db").read_bytes()
    stored = cudasift.ColmapFeatures(tmp_path / "database.db", tmp_path / "photos", device="cpu")
    assert len(stored) == 3
    for name, old in stored.items():
        new = stored.extract(tmp_path / "photos" / name)
        i, k = cudasift.match(old, new, max_distance=0.1).T
        assert len(i) > 0.95 * len(old)
        assert np.median(abs(old.xy[i] - new.xy[k])) < 0.01
    assert (tmp_path / "database.db").read_bytes() == before


def test_colmaps_own_features_get_the_preset_that_is_like_them(tmp_path):
    save(tmp_path / "photos/a.png", room(0))
    pycolmap.extract_features(tmp_path / "a.db", tmp_path / "photos", device=pycolmap.Device.cpu)
    stored = cudasift.ColmapFeatures(tmp_path / "a.db", tmp_path / "photos")
    old, new = stored["a.png"], stored.extract(tmp_path / "photos/a.png")
    i, k = cudasift.match(old, new).T
    assert len(i) > 0.5 * len(old)
    assert abs(np.median(old.xy[i] - new.xy[k], axis=0)).max() < 0.05
    assert abs(np.median(old.angle[i] - new.angle[k])) < 0.02


def test_it_reads_beside_a_writer_and_keeps_none_out(folder):
    stored = cudasift.ColmapFeatures("database.db")
    with contextlib.closing(sqlite3.connect("database.db", timeout=0)) as writer:
        writer.execute("DELETE FROM descriptors")
        assert stored["0.jpg"].descriptors is not None
        writer.commit()
        assert stored["0.jpg"].descriptors is None


def test_what_cannot_be_used_is_named(folder):
    with pytest.raises(OSError, match=r"absent\.db.*No such file"):
        cudasift.ColmapFeatures("absent.db")
    assert not (folder / "absent.db").exists()
    with pytest.raises(OSError, match=r"0\.jpg.*not a database"):
        cudasift.ColmapFeatures("photos/0.jpg")
    assert "2.jpg" not in cudasift.ColmapFeatures("database.db")
    with pytest.raises(OSError, match=r"absent\.jpg"):
        cudasift.ColmapFeatures("database.db").extract("absent.jpg")
    query(folder / "database.db", "DROP TABLE cudasift_origins")
    for photos, cause in ("", "needs the folder"), ("sparse", "sparse holds no photo"):
        with pytest.raises(OSError, match=cause):
            cudasift.ColmapFeatures("database.db", photos).extract("photos/0.jpg")
