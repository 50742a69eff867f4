"""A run is its database's only writer, readers do not stop it, and it trusts only what reached the disk."""

import concurrent.futures
import contextlib
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys

import cv2
import numpy as np
import pytest
from databases import query, rows
from runs import QUICK, as_second_release, inliers, shoot
from scenes import room

import cudasift

FLAGS = ["--preset", "fast", "--max-features", "300"]
PAGE = 16384


@pytest.fixture
def photos(photos):
    for number in range(4):
        shoot(photos / f"{number}.jpg", room(number, 200, 150))
    return photos


@pytest.fixture
def expected(run, photos, tmp_path):
    run("sift_colmap", photos, tmp_path / "alone.db", *FLAGS)
    return rows(tmp_path / "alone.db")


def connect(database):
    return contextlib.closing(sqlite3.connect(database, timeout=0, isolation_level=None))


def in_another_process(database, sql):
    """What it says on failing, if it does."""
    script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0, isolation_level=None).execute(sys.argv[2])"
    command = [sys.executable, "-S", "-c", script, database, sql]
    return subprocess.run(command, capture_output=True, text=True).stderr


def test_second_runs_are_refused_while_one_goes_on(run, photos, database, expected):
    def second_call():
        with pytest.raises(OSError, match="another run") as refusal:
            cudasift.make_colmap_database(photos, database, redo="features", max_features=50)
        return str(refusal.value)

    refusals = []

    def progress(stage, done, total):
        if stage != "pairs" or refusals:
            return
        with concurrent.futures.ThreadPoolExecutor() as pool:
            seconds = [
                pool.submit(second_call),
                pool.submit(run, "sift_colmap", photos, database, "--redo", "all", fails=True),
                pool.submit(
                    run, "sift_as_colmap", "exhaustive_matcher", "--database_path", database, fails=True
                ),
            ]
            refusals.extend(second.result() for second in seconds)

    cudasift.make_colmap_database(photos, database, progress=progress, **QUICK)
    assert ["another run" in said and "left to COLMAP" not in said for said in refusals] == [True] * 3
    assert rows(database) == expected


def test_no_writer_slips_in_between_two_commits(run, build, photos, database, expected):
    run(
        "sift_colmap",
        photos,
        database,
        *FLAGS,
        "--image-list",
        "/dev/stdin",
        "--pairs",
        "none",
        input="0.jpg",
    )
    seen = set()
    with (
        connect(database) as writer,
        subprocess.Popen([build / "bin/sift_colmap", photos, database, *FLAGS]) as program,
    ):
        while program.poll() is None:
            with contextlib.suppress(sqlite3.OperationalError):
                writer.execute("BEGIN IMMEDIATE")
                seen.add(
                    writer.execute("SELECT (SELECT count(*) FROM images), count(*) FROM matches").fetchone()
                )
                writer.execute("ROLLBACK")
            os.sched_yield()
    assert (program.returncode, seen - {(1, 0), (4, 6)}) == (0, set())
    assert rows(database) == expected


def test_connections_of_the_same_process_can_read_during_a_run_but_not_write(photos, database, expected):
    counts = []

    def progress(stage, done, total):
        if stage != "pairs":
            return
        counts.extend(query(database, "SELECT count(*) FROM images"))
        database.read_bytes()  # closing a file drops the POSIX locks of its whole process
        with connect(database) as writer, pytest.raises(sqlite3.OperationalError, match="locked"):
            writer.execute("DELETE FROM keypoints")
        assert "locked" in in_another_process(database, "DELETE FROM keypoints")

    cudasift.make_colmap_database(photos, database, progress=progress, **QUICK)
    assert set(counts) == {(4,)}
    assert rows(database) == expected


def test_pycolmap_can_hold_it_open_in_the_same_process(photos, database):
    with pytest.importorskip("pycolmap").Database.open(database) as opened:
        cudasift.make_colmap_database(photos, database, pairs="none", **QUICK)
        # Had the call dropped pycolmap's locks, this would be the last connection, and delete the log.
        assert in_another_process(database, "SELECT * FROM images") == ""
        assert database.with_name("database.db-wal").exists()
        for camera in opened.read_all_cameras():
            camera.focal_length = 222
            opened.update_camera(camera)
        cudasift.make_colmap_database(photos, database, **QUICK)
        assert opened.num_matched_image_pairs() == 6
    assert [np.frombuffer(camera[4])[0] for camera in rows(database)["cameras"]] == [222] * 4


def test_an_open_cursor_does_not_hold_up_a_run(make, database, expected):
    make(pairs="none", **QUICK)
    with connect(database) as reader:
        cursor = reader.execute("SELECT name FROM images")
        cursor.fetchone()
        assert "keep the two together" in make(**QUICK).said
        assert rows(database) == expected
        assert len(cursor.fetchall()) == 3
    assert [file.name for file in database.parent.glob("database.db*")] == ["database.db"]
    assert rows(database) == expected


def test_a_run_waits_for_the_reader_of_a_file_without_a_log(run, build, photos, database, expected):
    run("sift_colmap", photos, database, *FLAGS, "--pairs", "none")
    as_second_release(database)
    command = [build / "bin/sift_colmap", photos, database, *FLAGS]
    with connect(database) as reader:
        cursor = reader.execute("SELECT name FROM images")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as program:
            assert any("Waiting for a program" in line for line in program.stderr)
            cursor.close()
            program.communicate()
    assert (program.returncode, rows(database)) == (0, expected)


def test_a_database_that_was_deleted_while_open_leaves_nothing_to_the_next(make, database, expected):
    make(max_features=50)
    with connect(database) as stale:
        stale.execute("DELETE FROM matches")
        database.unlink()
        make(**QUICK)
    assert rows(database) == expected


@pytest.mark.parametrize("history", ["new", "extended", "being read"])
def test_every_write_is_synced_before_success(run, build, photos, database, tmp_path, history):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    if history != "new":
        run("sift_colmap", photos, database, *FLAGS, "--pairs", "none")
    trace = ["strace", "-f", "-y", "-s0", "-e", "trace=pwrite64,fsync,fdatasync", "-o", tmp_path / "calls"]
    with contextlib.ExitStack() as stack:
        if history == "being read":
            cursor = stack.enter_context(connect(database)).execute("SELECT name FROM images")
            cursor.fetchone()
        environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}  # which cannot work under a tracer
        subprocess.run(
            [*trace, build / "bin/sift_colmap", photos, database, *FLAGS], check=True, env=environment
        )
    calls = re.findall(r"(\w+)\(\d+<([^>]*)>", (tmp_path / "calls").read_text())
    last = {os.path.relpath(file, tmp_path.resolve()): call for call, file in calls}
    assert ["sync" in last[name] for name in ("database.db", "database.db-wal", ".")] == [True] * 3


@pytest.mark.parametrize("lost", [512, PAGE])
def test_a_lost_block_is_never_taken_for_rows(run, photos, database, expected, tmp_path, lost):
    whole = (tmp_path / "alone.db").read_bytes()
    refused = 0
    for page in range(len(whole) // PAGE):
        if lost < PAGE and page < len(whole) // PAGE - 12:
            continue
        end = (page + 1) * PAGE - (PAGE - lost) // 31 * 2
        damaged = whole[: end - lost] + bytes(lost) + whole[end:]
        if damaged == whole:
            continue
        database.write_bytes(damaged)
        with pytest.raises(OSError, match=r"is damaged|not a database"):
            cudasift.make_colmap_database(photos, database, **QUICK)
        assert database.read_bytes() == damaged
        refused += 1
    assert refused >= 8


def test_a_large_database_is_checked_unless_its_last_run_finished(run, photos, database):
    run("sift_colmap", photos, database, *FLAGS, "--pairs", "none")
    query(database, "CREATE TABLE ballast AS SELECT zeroblob(40000000)")
    stages = []

    def checks():
        stages.clear()
        cudasift.make_colmap_database(
            photos, database, progress=lambda stage, *_: stages.append(stage), **QUICK
        )
        return "stored rows" in stages

    def interrupt(stage, done, total):
        if stage == "pairs":
            raise KeyboardInterrupt

    assert not checks()
    shoot(photos / "4.jpg", room(4, 200, 150))
    with pytest.raises(KeyboardInterrupt):
        cudasift.make_colmap_database(photos, database, progress=interrupt, **QUICK)
    assert (checks(), checks(), len(inliers(database))) == (True, False, 10)


def test_a_killed_redo_has_deleted_nothing(run, photos, database, expected, kill_in_write, tmp_path):
    shutil.copy(tmp_path / "alone.db", database)
    arguments = ["sift_colmap", photos, database, "--redo", "all", "--preset", "fast", "--max-features", 500]
    run(*arguments, fails=-signal.SIGKILL, env=kill_in_write(database, 20 * PAGE))
    assert rows(database) == expected


def test_a_bulk_load_keeps_writers_out_and_ends_as_any_run(photos, database):
    """Rows come fast enough for one when they are not extracted, as in Ray's writer."""
    random = np.random.default_rng(0)
    row = {"frames": random.random((40000, 6), "f4").tobytes(), "descriptors": random.bytes(40000 * 128)}
    row["height"], row["width"] = cv2.imread(str(photos / "0.jpg")).shape[:2]
    names = [shutil.copy(photos / "0.jpg", photos / f"copy {number:02}.jpg").name for number in range(20)]
    journals = []

    def no_pairs():
        journals.append(database.with_name("database.db-journal").exists())
        assert "locked" in in_another_process(database, "DELETE FROM keypoints")
        yield from ()

    listener = cudasift._collection.Listener(None)
    cudasift._core.store_database(
        photos, database, {"device": "cpu"}, names, lambda _: row, no_pairs(), listener
    )
    assert [file.name for file in database.parent.glob("database.db*")] == ["database.db"]
    assert query(database, "PRAGMA journal_mode") + query(database, "PRAGMA integrity_check") == [
        ("wal",),
        ("ok",),
    ]
    assert query(database, "SELECT data, count(*) FROM descriptors GROUP BY 1") == [(row["descriptors"], 20)]
    if journals != [True]:
        pytest.skip("this machine was too slow for a bulk load")


POUR = """
import os, resource, sys, cudasift, numpy
photos, database, ending, height, width = sys.argv[1:]
if ending == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000_000, 100_000_000))
row = {"frames": numpy.ones((40000, 6), "f4").tobytes(), "descriptors": bytes(range(128)) * 40000}
row["height"], row["width"] = int(height), int(width)
names = sorted(name for name in os.listdir(photos) if name.startswith("copy"))

def no_pairs():
    if ending == "killed":
        os._exit(9)
    yield from ()

listener = cudasift._collection.Listener(None)
cudasift._core.store_database(photos, database, {"device": "cpu"}, names, lambda _: row, no_pairs(), listener)
"""


@pytest.mark.parametrize("ending", ["full", "killed"])
def test_a_bulk_load_that_ends_early_leaves_whole_rows(photos, database, ending):
    for number in range(24):
        shutil.copy(photos / "0.jpg", photos / f"copy {number:02}.jpg")
    size = [str(side) for side in cv2.imread(str(photos / "0.jpg")).shape[:2]]
    start = [sys.executable, "-c", POUR, photos, database]
    ended = subprocess.run([*start, ending, *size], capture_output=True, text=True)
    assert ended.returncode == 9 if ending == "killed" else "database.db" in ended.stderr, ended.stderr
    whole = "SELECT data, count(*) FROM descriptors GROUP BY 1"
    assert query(database, "PRAGMA integrity_check") == [("ok",)]
    assert [data for data, _ in query(database, whole)] == [bytes(range(128)) * 40000]
    subprocess.run([*start, "well", *size], check=True)
    assert query(database, whole) == [(bytes(range(128)) * 40000, 24)]
