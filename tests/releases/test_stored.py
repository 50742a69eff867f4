"""What each release stored opens whole. record.py made the archives, with that release."""

import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from databases import query
from record import FLAGS, NAMES, arrays
from scenes import room, save

import cudasift

TABLES = ["cameras", "images", "keypoints", "descriptors", "matches", "two_view_geometries"]


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.gz")), ids=lambda path: path.name)
def release(request, tmp_path):
    subprocess.run(["tar", "-xf", request.param, "-C", tmp_path], check=True)
    return tmp_path


def check_features(release, found, owners):
    with np.load(release / "expected.npz") as stored:
        expected = {name: value for name, value in stored.items() if name.partition(":")[0] in owners}
    found = {
        name: value for owner, features in found.items() for name, value in arrays(owner, features).items()
    }
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        assert len(value) >= 20
        assert (found[name].dtype, found[name].tolist()) == (value.dtype, value.tolist()), name


def test_pickles_load(release):
    features = pickle.loads((release / "features.pickle").read_bytes())
    check_features(release, features, ["bytes", "bytes_and_floats", "none"])
    options = pickle.loads((release / "options.pickle").read_bytes())
    assert (options.max_features, options.edge_ratio, options.upscale) == (20, 10, True)
    assert len(cudasift.extract(room(0, 200, 150), preset=options, device="cpu")) == 20


def test_parquet_folders_are_read_and_become_a_database(release):
    sift, parquet = pytest.importorskip("cudasift.ray"), pytest.importorskip("pyarrow.parquet")
    features = dict(sift.read_features(release / "features"))
    check_features(release, features, NAMES)

    database = release / "new.db"
    sift.to_colmap(release / "photos", release / "features", release / "matches", database)
    ids = dict(query(database, "SELECT name, image_id FROM images"))
    assert sorted(ids) == NAMES
    for name, image in ids.items():
        [(data,)] = query(database, f"SELECT data FROM descriptors WHERE image_id = {image}")
        assert data == features[name].descriptors.tobytes()
    rows = parquet.read_table(release / "matches").to_pylist()
    assert len(rows) == 3
    for row in rows:
        pairs = np.frombuffer(row["pairs"], "<u4").reshape(-1, 2)
        inliers = pairs[np.frombuffer(row["inliers"], bool)]
        assert len(inliers) > 15
        for table, expected in (("matches", pairs), ("two_view_geometries", inliers)):
            pair = ids[row["a"]] * 2147483647 + ids[row["b"]]
            assert query(database, f"SELECT data FROM {table} WHERE pair_id = {pair}") == [
                (expected.tobytes(),)
            ]


def test_a_database_keeps_every_row_and_takes_a_new_photo(run, release):
    database = release / "database.db"
    before = shutil.copy(database, release / "before.db")
    save(release / "photos/new.png", room(1.5, 200, 150))
    run("sift_colmap", release / "photos", database, *FLAGS)
    for table in TABLES:
        columns = ", ".join(
            name for (name,) in query(before, f"SELECT name FROM pragma_table_info('{table}')")
        )
        old, new = (set(query(file, f"SELECT {columns} FROM {table}")) for file in (before, database))
        assert len(old) == 3
        assert old < new, table
    assert query(database, "SELECT count(*) FROM two_view_geometries WHERE rows > 15") == [(6,)]
    opened = pytest.importorskip("pycolmap").Database.open(database)
    assert (opened.num_images(), opened.num_keypoints(), opened.num_verified_image_pairs()) == (4, 800, 6)
    opened.close()


def test_text_features_keep_their_format_and_meaning(run, release):
    run("sift_extract", release / "photos/0.png", "--out", release / "today", *FLAGS)
    old, new = ((release / folder / "0.png.txt").read_text().splitlines() for folder in ("text", "today"))
    assert old[0] == new[0] == "200 128"
    old, new = np.loadtxt(old[1:]), np.loadtxt(new[1:])
    nearest = np.abs(old[:, None, :3] - new[:, :3]).sum(2).argmin(1)
    errors = np.abs(old - new[nearest])
    # Releases approximate the Gaussian differently, which moves a few points. Another convention moves all.
    for share, pixels, radians, steps in ((0.5, 0.01, 0.01, 2), (0.95, 0.1, 0.01, 8)):
        near = (errors[:, :3].max(1) < pixels) & (errors[:, 3] < radians) & (errors[:, 4:].max(1) <= steps)
        assert np.mean(near) > share
