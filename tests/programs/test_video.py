"""From a video to frames and a database."""

import struct

import cv2
import numpy as np
import pytest
from databases import query
from scenes import room, texture

WIDTH, HEIGHT = 240, 160
WALL = texture(700, HEIGHT)
# Where each frame looks: a pause, a slow pan, a fast one, and all the way back.
PLACES = [0] * 30 + list(range(0, 120, 2)) + list(range(120, 420, 5)) + list(range(420, -1, -7))
QUICK = ["--preset", "fast", "--max-features", 300]


def is_blurred(number):
    return number % 2 == 0


def film(file, frames):
    writer = cv2.VideoWriter(str(file), cv2.VideoWriter.fourcc(*"mp4v"), 30, (WIDTH, HEIGHT))
    for frame in frames:
        writer.write(np.dstack([frame] * 3))
    writer.release()
    return file


def view(place):
    return WALL[:, place : place + WIDTH]


def numbers_in(folder):
    return [int(file.stem.rpartition("_")[2]) for file in sorted(folder.iterdir())]


@pytest.fixture(scope="module")
def walk(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("walk")
    frames = [
        cv2.blur(view(place), (5, 1)) if is_blurred(i) else view(place) for i, place in enumerate(PLACES)
    ]
    film(folder / "walk.mp4", frames)
    run(
        "sift_colmap",
        folder / "walk.mp4",
        folder / "a.db",
        "--frames",
        folder / "frames",
        "--neighbours",
        3,
        "--overlap",
        2,
        *QUICK,
    )
    return folder


def test_the_frames_are_sharp_and_evenly_spaced_at_any_speed(walk):
    numbers = numbers_in(walk / "frames")
    assert not any(map(is_blurred, numbers))
    steps = np.abs(np.diff([PLACES[number] for number in numbers])) / (0.08 * WIDTH)
    assert steps.min() > 0.65
    assert steps.max() < 1.5
    assert PLACES[numbers[0]] < 10
    assert numbers[-1] > len(PLACES) - 5


def test_the_frames_share_a_camera_and_are_paired_in_sequence_and_by_similarity(walk):
    names = dict(query(walk / "a.db", "SELECT image_id, name FROM images"))
    assert sorted(names.values()) == sorted(file.name for file in (walk / "frames").iterdir())
    assert query(walk / "a.db", "SELECT width, height FROM cameras") == [(WIDTH, HEIGHT)]
    verified = query(walk / "a.db", "SELECT pair_id FROM two_view_geometries WHERE rows > 0")
    pairs = {divmod(pair, 2**31 - 1) for (pair,) in verified}
    assert {(i, i + 1) for i in range(1, len(names))} | {(1, len(names))} <= pairs
    assert query(walk / "a.db", "SELECT COUNT(*) FROM matches")[0][0] < len(names) * (len(names) - 1) / 2


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_rotation_tag_is_honoured(make, tmp_path, quarters):
    video = film(tmp_path / "phone.mp4", [view(0)] * 3)
    c, s = [(0, 1), (-1, 0), (0, -1)][quarters - 1]  # a phone that is held upright writes the first
    data = bytearray(video.read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, c << 16, s << 16, 0, -s << 16, c << 16)
    video.write_bytes(data)
    make(photos=video, frames=tmp_path / "frames")
    (frame,) = (tmp_path / "frames").iterdir()
    assert np.abs(cv2.imread(str(frame), 0).astype(int) - np.rot90(view(0), -quarters)).mean() < 8


def test_an_orbit_keeps_a_frame_every_few_degrees(run, tmp_path):
    frames = [room(step / 10, WIDTH, HEIGHT) for step in range(0, 50, 2)]  # over 30 degrees
    command = [film(tmp_path / "a.mp4", frames), tmp_path / "a.db", "--frames", tmp_path / "frames"]
    run("sift_colmap", *command, "--pairs", "none", *QUICK)
    assert len(numbers_in(tmp_path / "frames")) >= 4


def test_a_cut_is_crossed_and_no_blank_or_unfocused_frame_is_kept(run, tmp_path):
    unfocused = cv2.GaussianBlur(view(0), (0, 0), 3)
    frames = [view(0) * 0] * 5 + [view(0)] * 5 + [unfocused] * 25 + [view(0)] * 5 + [view(400)] * 15
    run(
        "sift_colmap",
        film(tmp_path / "a.mp4", frames),
        tmp_path / "a.db",
        "--frames",
        tmp_path / "frames",
        *QUICK,
    )
    first, second = numbers_in(tmp_path / "frames")
    assert 5 <= first < 10 or 35 <= first < 40
    assert second >= 40


def test_a_second_run_adds_nothing_and_no_file_is_replaced(run, tmp_path):
    video = film(tmp_path / "a.mp4", map(view, range(0, 60, 5)))
    command = ["sift_colmap", video, tmp_path / "a.db", "--frames", tmp_path / "frames", *QUICK]
    run(*command)
    assert "photos: 0 added" in run(*command)
    first = min((tmp_path / "frames").iterdir())
    first.write_text("the user's")
    assert "is not this video's frame" in run(*command, fails=True)
    assert first.read_text() == "the user's"


def test_what_is_no_usable_video_is_refused_with_its_cause(run, tmp_path):
    blank = film(tmp_path / "blank.mp4", [view(0) * 0] * 3)
    (tmp_path / "cut.mp4").write_bytes(blank.read_bytes()[:300])
    rest = [tmp_path / "a.db", "--frames", tmp_path / "frames"]
    assert "needs --frames" in run("sift_colmap", blank, tmp_path / "a.db", fails=True)
    assert "no frame with features" in run("sift_colmap", blank, *rest, fails=True)
    assert "cut.mp4: cannot be read as a video" in run("sift_colmap", tmp_path / "cut.mp4", *rest, fails=True)
    assert "No such file" in run("sift_colmap", tmp_path / "gone.mp4", *rest, fails=True)
    assert "is a folder" in run("sift_colmap", tmp_path, *rest, fails=2)
    assert not (tmp_path / "a.db").exists()
