"""Which pairs sift_colmap matches, and what it says of them."""

import itertools
import os
import re
import shutil
import subprocess
import unicodedata

import numpy as np
import PIL.Image
import pytest
import runs
from databases import named_pairs, query, rows
from scenes import save, texture

QUICK = ["--preset", "fast", "--max-features", "400"]


def pairs(*named):
    return {frozenset(pair) for pair in named}


def tiny(folder, names):
    for seed, name in enumerate(names):
        save(folder / name, texture(32, 32, seed))
    return folder


def strip(folder, count, seed=1, prefix=""):
    """Views that share two thirds with the next and one with the second next. The names hide their order."""
    ground = texture(80 * count + 160, 180, seed)
    names = [f"{prefix}{number}.png" for number in np.random.default_rng(seed).permutation(count)]
    for place, name in enumerate(names):
        save(folder / name, ground[:, 80 * place : 80 * place + 240])
    return names


def test_similar_finds_the_true_neighbours_among_few_pairs(run, photos, database, device):
    names = strip(photos, 24)
    said = run(
        "sift_colmap", photos, database, *QUICK, "--pairs", "similar", "--neighbours", 4, "--device", device
    )
    assert named_pairs(database, verified=True) == pairs(
        *itertools.pairwise(names), *zip(names, names[2:], strict=False)
    )
    assert len(named_pairs(database)) <= 3 * 24
    assert "groups: 1, of 24 photos" in said


def test_similar_goes_on_to_the_partners_of_partners_within_its_budget(build, photos, database):
    ground = texture(520, 120)
    for place in range(24):
        save(photos / f"{place}.png", ground[:, 12 * place : 12 * place + 240])
    command = [
        build / "bin/sift_colmap",
        photos,
        database,
        *QUICK,
        "--pairs",
        "similar",
        "--neighbours",
        "10",
    ]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    screened, expanded = map(int, re.findall(r"^(\d+) of \1 pairs", said, re.MULTILINE))
    assert len(named_pairs(database, verified=True)) == screened + expanded <= 0.72 * 10 * 24


def test_new_photos_find_their_neighbours_among_the_old(run, photos, database, tmp_path):
    names = strip(photos, 10)
    flags = [photos, database, *QUICK, "--pairs", "similar", "--neighbours", 2]
    (photos / names[4]).rename(tmp_path / "late.png")
    run("sift_colmap", *flags)
    (tmp_path / "late.png").rename(photos / names[4])
    run("sift_colmap", *flags)
    assert pairs(names[3:5], names[4:6]) <= named_pairs(database, verified=True)
    before = rows(database)
    assert "pairs: 0 matched" in run("sift_colmap", *flags)
    assert rows(database) == before


def test_groups_are_joined_by_their_best_pairs_and_the_rest_is_named(run, photos, database):
    """Each burst is its own photos' nearest, so that the neighbours alone never leave it."""
    ground = texture(520, 190)
    for burst, shot in itertools.product(range(3), range(4)):
        save(photos / f"{burst}-{shot}.png", ground[shot : shot + 180, 120 * burst + shot :][:, :240])
    strip(photos, 3, seed=2, prefix="elsewhere ")
    save(photos / "stray.png", texture(240, 180, 3))
    said = run("sift_colmap", photos, database, *QUICK, "--pairs", "similar", "--neighbours", 2)
    assert "groups: 2, of 12, 3 photos\nmatched nothing: stray.png\n" in said


@pytest.mark.parametrize("kinds", ["exhaustive", "similar,sequential"])
def test_little_memory_and_a_run_in_two_steps_give_the_same_rows(run, photos, tmp_path, device, kinds):
    strip(photos, 20)
    flags = [*QUICK, "--device", device, "--neighbours", 4, "--overlap", 2]
    run("sift_colmap", photos, tmp_path / "plain.db", *flags, "--pairs", kinds)
    run("sift_colmap", photos, tmp_path / "small.db", *flags, "--pairs", kinds, "--gpu-memory", 0.0008)
    assert "groups" not in run("sift_colmap", photos, tmp_path / "steps.db", *flags, "--pairs", "none")
    assert query(
        tmp_path / "steps.db", "SELECT count(*) FROM keypoints UNION ALL SELECT count(*) FROM matches"
    ) == [(20,), (0,)]
    run("sift_colmap", photos, tmp_path / "steps.db", *flags, "--pairs", kinds, "--gpu-memory", 1e-5)
    assert rows(tmp_path / "small.db") == rows(tmp_path / "plain.db") == rows(tmp_path / "steps.db")
    assert len(list(tmp_path.iterdir())) == 4  # no spool is left


def test_a_video_that_returns_to_its_start_is_closed_by_similar(run, photos, database):
    ground = texture(960, 180)
    for frame in range(12):
        save(photos / f"{frame}.png", np.roll(ground, -80 * frame, axis=1)[:, :240])
    run("sift_colmap", photos, database, *QUICK, "--pairs", "sequential", "--overlap", 1)
    assert frozenset(["0.png", "11.png"]) not in named_pairs(database)
    run(
        "sift_colmap",
        photos,
        database,
        *QUICK,
        "--pairs",
        "sequential, similar",
        "--overlap",
        4,
        "--neighbours",
        2,
    )
    assert frozenset(["0.png", "11.png"]) in named_pairs(database, verified=True)
    assert frozenset(["0.png", "4.png"]) in named_pairs(database)


def test_sequential_takes_numbers_in_their_order(run, photos, database):
    names = [
        *(f"frame{number}.png" for number in range(1, 13)),
        "frame013.png",
        f"frame{10**30}.png",
        "g.png",
    ]
    run("sift_colmap", tiny(photos, names), database, *QUICK, "--pairs", "sequential", "--overlap", 1)
    assert named_pairs(database) == pairs(*itertools.pairwise(names))


def test_sequential_can_reach_powers_of_two_ahead(run, photos, database):
    names = [f"{number}.png" for number in range(40)]
    run(
        "sift_colmap",
        tiny(photos, names),
        database,
        *QUICK,
        "--pairs",
        "sequential",
        "--overlap",
        5,
        "--quadratic-overlap",
    )
    assert named_pairs(database) == pairs(
        *(pair for step in (1, 2, 3, 4, 5, 8, 16) for pair in zip(names, names[step:], strict=False))
    )


def test_sequential_joins_the_same_moment_across_a_rig(run, photos, database):
    moments = [[f"cam{camera}/c{camera}_{moment:03}.png" for camera in range(3)] for moment in range(5)]
    del moments[1][1]  # a dropped frame shifts nothing
    names = sorted(itertools.chain(*moments))
    run("sift_colmap", tiny(photos, names), database, *QUICK, "--pairs", "sequential", "--overlap", 1)
    across = (pair for moment in moments for pair in itertools.combinations(moment, 2))
    assert named_pairs(database) == pairs(*itertools.pairwise(names), *across)


def test_sequential_takes_the_pairs_that_colmap_takes_for_a_rig(run, photos, database, tmp_path):
    pycolmap = pytest.importorskip("pycolmap")
    sides = ["left/", "right/", "up/"]
    tiny(photos, [f"{side}{moment}.png" for side in sides for moment in range(6)])
    run("sift_colmap", photos, database, *QUICK, "--pairs", "none", "--camera-per-folder")
    cameras = [pycolmap.RigConfigCamera(ref_sensor=side == "left/", image_prefix=side) for side in sides]
    with pycolmap.Database.open(database) as opened:
        pycolmap.apply_rig_config([pycolmap.RigConfig(cameras=cameras)], opened)
    theirs = shutil.copy(database, tmp_path / "theirs.db")
    pycolmap.match_sequential(theirs, pairing_options=pycolmap.SequentialPairingOptions(overlap=2))
    run("sift_colmap", photos, database, *QUICK, "--pairs", "sequential", "--overlap", 2)
    assert pairs(("left/1.png", "up/3.png")) < named_pairs(theirs) <= named_pairs(database)
    assert frozenset(["left/1.png", "up/4.png"]) not in named_pairs(database)


@pytest.mark.parametrize("metres", [0, 60])
def test_gps_takes_the_nearest_on_the_ground_also_across_the_date_line(run, photos, database, metres):
    random = np.random.default_rng(1)
    places = random.uniform(-150, 150, (40, 2))  # metres north and east of 60 N, 180 E
    tiny(photos, ["nowhere.png"])
    for number, (north, east) in enumerate(places):
        exif = PIL.Image.Exif()
        seconds = 3600 / 111195
        latitude, longitude = (59.0, 59.0, 60 + north * seconds), (179.0, 59.0, 60 - 2 * abs(east) * seconds)
        gps = {1: "N", 2: latitude, 3: "W" if east > 0 else "E", 4: longitude, 6: 100.0 * number}
        exif.get_ifd(0x8825).update(gps)
        PIL.Image.fromarray(texture(32, 32, number)).save(photos / f"{number}.jpg", exif=exif)
    run(
        "sift_colmap",
        photos,
        database,
        *QUICK,
        "--pairs",
        "gps",
        "--neighbours",
        3,
        "--max-gps-distance",
        metres,
    )
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    nearest = [(a, b) for a in range(40) for b in distances[a].argsort()[1:4]]
    assert named_pairs(database) == pairs(
        *((f"{a}.jpg", f"{b}.jpg") for a, b in nearest if distances[a, b] < (metres or np.inf))
    )


def test_gps_needs_no_altitude_and_invents_none(run, photos, database):
    for seconds in 0, 1, 5, 7:
        tags = {
            name: value for name, value in runs.place(float(seconds)).items() if name != "up" or seconds == 1
        }
        runs.shoot(photos / f"{seconds}.jpg", texture(32, 32, seconds), **tags)
    run("sift_colmap", photos, database, "--pairs", "none")
    run("sift_colmap", photos, database, "--pairs", "gps", "--neighbours", 1)
    assert named_pairs(database) == pairs(("0.jpg", "1.jpg"), ("5.jpg", "7.jpg"))
    stored = [np.frombuffer(data) for (data,) in query(database, "SELECT position FROM pose_priors")]
    np.testing.assert_array_equal(np.array(stored)[:, 1:], [[8, np.nan], [8, 400], [8, np.nan], [8, np.nan]])


def test_gps_without_any_position_fails_and_names_the_remedy(run, photos, database):
    said = run("sift_colmap", tiny(photos, ["a.png", "b.png"]), database, "--pairs", "gps", fails=True)
    assert "no photo has a GPS position" in said
    assert "--pairs similar" in said


@pytest.mark.parametrize(
    "text",
    [
        "a 1.png,b.png,\n,,\nc.png,b.png,,\n,,\n",
        "a 1.png b.png 0.93\nc.png b.png 1e-3\n",
        "a 1.png,b.png,nan\nc.png,b.png,#N/A\n",
        "image1;image2;score\r\na 1.png;b.png;0,93\r\n;;\r\nc.png;b.png;12\r\n",
        'Pairs of day 2\n\n"","first","second"\n"0","a 1.png","b.png"\n"1","c.png","b.png"\n',
        "\ta 1.png\t\tb.png\t0.5\t\n\tc.png\tb.png\t-1\t\n",
    ],
)
def test_a_list_from_a_spreadsheet_gives_the_clean_lists_pairs(run, photos, database, tmp_path, text):
    (tmp_path / "a,b.csv").write_text(text)
    run("sift_colmap", tiny(photos, ["a 1.png", "b.png", "c.png"]), database, "--pairs", tmp_path / "a,b.csv")
    assert named_pairs(database) == pairs(("a 1.png", "b.png"), ("b.png", "c.png"))


@pytest.mark.parametrize(
    "text", ["x.png y.png\na.png b.png", "a.png b.png c.png", "a.png,0.5", "a.png b.png\nend"]
)
def test_a_list_loses_no_line_that_may_be_a_pair(run, photos, database, tmp_path, text):
    (tmp_path / "list.txt").write_text(text)
    tiny(photos, ["a.png", "b.png", "c.png"])
    assert "list.txt: line " in run(
        "sift_colmap", photos, database, "--pairs", tmp_path / "list.txt", fails=True
    )


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_list_finds_a_name_whatever_the_form_of_its_accents(run, photos, database, tmp_path, stored, typed):
    names = [unicodedata.normalize(stored, name) for name in ("Malmö.png", "서울.png", "c.png")]
    (tmp_path / "list.txt").write_text(unicodedata.normalize(typed, '"Malmö.png",서울.png'))
    (tmp_path / "images.txt").write_text(unicodedata.normalize(typed, "Malmö.png\n서울.png"))
    lists = ["--pairs", tmp_path / "list.txt", "--image-list", tmp_path / "images.txt"]
    run("sift_colmap", tiny(photos, names), database, *lists)
    assert named_pairs(database) == pairs(names[:2])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_long_list_is_read_across_its_blocks(run, photos, database, tmp_path, encoding):
    names = ["🦉🦉🦉🦉.png", "b.png", "c.png"]
    text = "🦉🦉🦉🦉.png b.png\r\n" * 30000 + "b.png c.png\r\n"
    (tmp_path / "list.txt").write_bytes(text.encode(encoding))
    run("sift_colmap", tiny(photos, names), database, "--pairs", tmp_path / "list.txt")
    assert named_pairs(database) == pairs(names[:2], names[1:])


@pytest.mark.parametrize("start", [b"", b"\xff\xfe", b"\x01" * 100000, b"v 1.5 2.5 3.5\n" * 10000], ids=len)
def test_a_huge_file_that_is_no_list_is_refused_unread(run, photos, database, tmp_path, start):
    with (tmp_path / "scan.bin").open("wb") as file:
        file.write(start)
        file.truncate(1 << 40)  # more than any memory, and sparse
    said = run("sift_colmap", tiny(photos, ["a.png"]), database, "--pairs", file.name, fails=True)
    assert re.search("scan.bin: (holds a zero byte|line 1 is too long|line 11 does not name)", said)
    assert not database.exists()


def test_a_list_combines_with_a_kind_and_a_wrong_kind_is_named(run, photos, database, tmp_path):
    tiny(photos, ["a.png", "b.png", "c.png"])
    assert "similiar: is no file, and none of" in run(
        "sift_colmap", photos, database, "--pairs", "gps,similiar", fails=True
    )
    assert "none goes with no other" in run("sift_colmap", photos, database, "--pairs", "none,gps", fails=2)
    assert not database.exists()
    (tmp_path / "list.txt").write_text("a.png c.png")
    run("sift_colmap", photos, database, "--pairs", f"sequential,{tmp_path / 'list.txt'}", "--overlap", 1)
    assert len(named_pairs(database)) == 3


@pytest.mark.parametrize(("kinds", "count"), [("similar", 3), ("none", 0), ("./similar", 1)])
def test_a_file_with_the_name_of_a_kind_needs_a_path(run, photos, database, tmp_path, kinds, count):
    strip(photos, 3)
    (tmp_path / kinds).write_text("0.png 1.png")
    run("sift_colmap", photos, database, *QUICK, "--pairs", kinds, cwd=tmp_path)
    assert len(named_pairs(database)) == count


def links(photos, count):
    photos.mkdir()
    for number in range(count):
        if number == 0:
            first = save(photos / f"{number}.png", texture(32, 32))
        else:
            os.link(first, photos / f"{number}.png")
    return photos


def test_a_long_exhaustive_job_says_so_before_any_work(build, photos, database):
    command = [build / "bin/sift_colmap", links(photos, 2000), database, "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as program:
        first = program.stderr.readline()
        program.kill()
    assert "Matching every pair can take about" in first
    assert "--pairs similar" in first


def test_too_many_photos_are_refused_before_any_work(run, photos, database, tmp_path):
    (tmp_path / "list.txt").write_text("".join(f"{number}.png\n" for number in range(200001)))
    flags = ["--pairs", "similar", "--image-list", tmp_path / "list.txt"]
    assert "the limit is 200000" in run("sift_colmap", tiny(photos, ["0.png"]), database, *flags, fails=True)
    assert not database.exists()
