"""The programs as the wheel's commands. Where the C++ programs are built, they must give the same results."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from scenes import corner_error, room, save, texture, warp

COMMANDS = Path(sys.executable).parent
QUICK = ["--preset", "fast", "--max-features", 500, "--device", "cpu"]
pytestmark = pytest.mark.skipif(not (COMMANDS / "sift_match").exists(), reason="the wheel is not installed")


def command(name, *arguments, status=0, **settings):
    done = subprocess.run([COMMANDS / name, *map(str, arguments)], capture_output=True, text=True, **settings)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def rows(database):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        tables = ("cameras", "images", "keypoints", "descriptors", "matches", "two_view_geometries")
        return [connection.execute(f"SELECT * FROM {table} ORDER BY 1").fetchall() for table in tables]


@pytest.fixture
def photos(tmp_path):
    for view, name in enumerate(["a.png", "b é.tif", "c.png"]):
        save(tmp_path / "photos" / name, room(view))
    return tmp_path / "photos"


def test_sift_colmap_and_sift_extract_write_what_the_programs_do(run, photos, tmp_path):
    for call, name in ((command, "ours"), (run, "theirs")):
        assert "3 of them verified" in call("sift_colmap", photos, tmp_path / f"{name}.db", *QUICK)
        call("sift_extract", photos, "--out", tmp_path / name, *QUICK)
    assert rows(tmp_path / "ours.db") == rows(tmp_path / "theirs.db")
    text = (tmp_path / "ours/b é.tif.txt").read_text()
    assert text.startswith("500 128\n")
    assert text == (tmp_path / "theirs/b é.tif.txt").read_text()


def test_sift_match_finds_the_model_and_draws_in_the_photos_colours(tmp_path):
    red = np.zeros((300, 400, 3), np.uint8)
    red[..., 2] = texture()
    files = save(tmp_path / "a.png", red), save(tmp_path / "b.png", warp(texture()).astype(np.uint16) * 257)
    found = json.loads(command("sift_match", *files, "--json", "--out", tmp_path / "matches.png", *QUICK))
    assert corner_error(found["model"]) < 0.5
    picture = np.asarray(PIL.Image.open(tmp_path / "matches.png"))
    assert picture.shape == (300, 800, 3)
    assert np.mean(np.all(picture[:, :400] == red[..., ::-1], axis=2)) > 0.5
    assert np.mean(picture[:, :400, 1] > 200) > 0.02  # the lines
    assert "image format" in command("sift_match", *files, "--out", tmp_path / "matches.txt", status=1)


def test_split_image_runs(photos):
    assert "500" in command("split_image", photos / "a.png", "--strips", 2, *QUICK)


def test_sift_as_colmap_extracts_and_hands_the_rest_over(photos, tmp_path):
    paths = ["--database_path", tmp_path / "d.db", "--image_path", photos]
    command("sift_as_colmap", "feature_extractor", *paths, "--SiftExtraction.use_gpu", 0)
    assert len(rows(tmp_path / "d.db")[2]) == 3
    colmap = os.environ | {"CUDASIFT_COLMAP": "/bin/echo"}
    assert command("sift_as_colmap", "mapper", "--a", "b  c", env=colmap) == "mapper --a b  c\n"


def test_failures_are_a_line_and_a_status(tmp_path):
    assert "--help" in command("sift_colmap", "--no-such-flag", status=2)
    (tmp_path / "bad.png").write_text("no image")
    message = command("sift_match", tmp_path / "bad.png", tmp_path / "bad.png", *QUICK, status=1)
    assert message.startswith("sift_match: ")
    assert "bad.png" in message
    assert "Traceback" not in message


def test_without_the_extra_the_message_names_it(photos, tmp_path):
    (tmp_path / "OpenImageIO.py").write_text("raise ImportError('not installed')")
    hidden = os.environ | {"PYTHONPATH": str(tmp_path)}
    for name, *arguments in (
        ["sift_colmap", photos, tmp_path / "d.db"],
        ["sift_match", *sorted(photos.iterdir())[:2]],
    ):
        assert "`photos`" in command(name, *arguments, status=1, env=hidden)


def test_ctrl_c_ends_a_command_as_it_does_a_program(tmp_path):
    os.mkfifo(tmp_path / "pairs.txt")
    save(tmp_path / "photos/a.png", texture())
    arguments = [tmp_path / "photos", tmp_path / "d.db", "--pairs", tmp_path / "pairs.txt"]
    with (
        subprocess.Popen([COMMANDS / "sift_colmap", *arguments]) as process,
        (tmp_path / "pairs.txt").open("w"),
    ):
        process.send_signal(signal.SIGINT)  # it now waits for the list, outside Python
        assert process.wait(30) == -signal.SIGINT
