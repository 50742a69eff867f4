"""What a second run keeps, makes again and says."""

import os
import shutil

import numpy as np
import pytest
from databases import query, rows
from runs import QUICK, as_first_release, cameras, inliers, place, positions, shoot
from scenes import room, save


def view(number):
    return room(number, 200, 150)


@pytest.fixture
def photos(photos):
    for number in range(3):
        shoot(photos / f"{number}.jpg", view(number), model="A", film=42, **place(float(number)))
    return photos


@pytest.fixture
def afresh(make, tmp_path):
    def rows_of_a_new_database(**options):
        (tmp_path / "new.db").unlink(missing_ok=True)
        make(database=tmp_path / "new.db", **options)
        return rows(tmp_path / "new.db")

    return rows_of_a_new_database


def test_nothing_is_done_or_said_about_copies_of_the_same_photos(make, photos, database, tmp_path):
    make(**QUICK)
    before = database.read_bytes()
    assert make(**QUICK).kept == 3
    assert database.read_bytes() == before
    outcome = make(photos=shutil.copytree(photos, tmp_path / "copy", copy_function=shutil.copy), **QUICK)
    assert (outcome.kept, outcome.matched, "Kept" in outcome.said) == (3, 0, False)


def test_a_replaced_photo_gets_new_features_pairs_and_position(make, afresh, photos, database):
    make(**QUICK)
    shoot(photos / "1.jpg", view(3), model="A", film=42, **place(36.0))
    outcome = make(**QUICK)
    assert (outcome.added, outcome.kept, outcome.redone, outcome.matched) == (0, 2, 1, 2)
    assert rows(database) == afresh(**QUICK)
    assert positions(database)["1.jpg"] == [47.01, 8, 400]


def test_a_replacement_of_the_same_size_and_date_is_noticed(make, photos):
    file = save(photos / "3.pgm", view(3))
    make(**QUICK)
    status = file.stat()
    os.utime(save(file, view(4)), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert file.stat().st_size == status.st_size
    assert make(**QUICK).redone == 1


@pytest.mark.parametrize("recorded", [True, False])
def test_a_photo_of_another_size_gets_another_camera(make, photos, database, recorded):
    shoot(photos / "3.jpg", view(3))
    make(**QUICK)
    if not recorded:
        as_first_release(database)
    shoot(photos / "3.jpg", room(3, 240, 180))
    assert make(**QUICK).redone == 1
    assert cameras(database)["3.jpg"] == (3, [288, 120, 90, 0], False)
    assert query(database, "SELECT camera_id FROM cameras") == [(1,), (3,)]
    with pytest.importorskip("pycolmap").Database.open(database) as opened:
        assert [rig.ref_sensor_id.id for rig in opened.read_all_rigs()] == [1, 3]
        assert opened.read_frame(opened.read_image(4).frame_id).rig_id == opened.read_all_rigs()[1].rig_id


def test_a_photo_that_is_gone_or_damaged_keeps_its_rows(make, photos, database):
    make(**QUICK)
    before = rows(database)
    (photos / "0.jpg").unlink()
    (photos / "1.jpg").write_bytes((photos / "1.jpg").read_bytes()[:2000])
    for options in ({}, {"redo": "features"}):
        said = make(**options, **QUICK).said
        assert "1 photo that the folder lacks, such as 0.jpg" in said
        assert "its earlier rows are kept" in said
        assert rows(database) == before


def test_new_masks_are_applied_and_a_run_without_them_says_so(make, afresh, photos, database, tmp_path):
    make(**QUICK)
    x = np.indices((150, 200))[1]
    masked = QUICK | {"masks": tmp_path / "masks"}
    for edge in (100, 150):
        save(tmp_path / "masks/1.png", np.uint8(x < edge) * 255)
        assert make(**masked).redone == 1
        assert rows(database) == afresh(**masked)
    outcome = make(**QUICK)
    assert (outcome.kept, "1 photo, made with" in outcome.said, "under masks" in outcome.said) == (
        3,
        True,
        True,
    )
    for redone in (3, 0):
        assert make(camera_mask=tmp_path / "masks/1.png", **masked).redone == redone


def test_other_flags_keep_the_features_and_name_the_way_to_redo_them(make, afresh, database):
    make(**QUICK)
    before = rows(database)
    other = QUICK | {"max_features": 200, "max_image_size": 160}
    outcome = make(**other)
    assert "3 photos, made with --preset fast --max-features 300. --redo features" in outcome.said
    assert rows(database) == before
    assert make(redo="features", **other).redone == 3
    assert rows(database) == afresh(**other) != before
    assert "Kept" not in make(**other).said


def test_other_camera_flags_keep_the_cameras_and_name_the_way_to_redo_them(make, afresh, database):
    make(**QUICK)
    before = rows(database)
    known = QUICK | {"camera_model": "PINHOLE", "camera_params": "240,240,100,75"}
    for options in (known, QUICK | {"camera_model": "OPENCV"}, QUICK | {"camera_per_photo": True}):
        assert "--redo cameras" in make(**options).said
    assert rows(database) == before
    outcome = make(redo="cameras", **known)
    assert (outcome.kept, outcome.matched) == (3, 0)
    assert list(cameras(database).values()) == [(2, [240, 240, 100, 75], True)] * 3
    assert query(database, "SELECT camera_id FROM cameras") == [(2,)]
    assert rows(database)["two_view_geometries"] == afresh(**known)["two_view_geometries"]
    assert "Kept" not in make(**known).said


def test_a_wrong_focal_length_of_the_first_release_is_named(make, database):
    make(**QUICK)
    as_first_release(database)
    query(database, f"UPDATE cameras SET params = x'{np.array([750000, 100, 75, 0.0]).tobytes().hex()}'")
    assert "cameras of 3 photos" in make(**QUICK).said
    make(redo="all", **QUICK)
    assert cameras(database)["0.jpg"][1] == [242.68, 100, 75, 0]


def test_other_matching_flags_keep_the_pairs_and_name_the_way_to_redo_them(make, afresh, database):
    make(**QUICK)
    before = rows(database)
    assert "matched with the default flags. --redo matches" in make(ratio=0.5, **QUICK).said
    assert rows(database) == before
    assert make(ratio=0.5, redo="matches", **QUICK).matched == 3
    assert rows(database) == afresh(ratio=0.5, **QUICK) != before
    assert "matched with --ratio 0.5" in make(**QUICK).said


def test_deleted_rows_are_made_again(make, afresh, database):
    make(**QUICK)
    before = rows(database)
    for tables in (["two_view_geometries"], ["two_view_geometries", "matches"]):
        for table in tables:
            query(database, f"DELETE FROM {table}")
        make(**QUICK)
        assert rows(database) == before
    query(database, "DELETE FROM descriptors")
    assert "3 photos, made with no descriptors" in make(**QUICK).said
    query(database, "DELETE FROM keypoints")
    assert make(preset="classic").matched == 3
    assert rows(database) == afresh(preset="classic")


def test_another_tools_matches_are_verified_as_they_are(make, database):
    make(**QUICK)
    query(database, "DELETE FROM two_view_geometries")
    query(database, "DELETE FROM descriptors")
    query(database, "UPDATE matches SET rows = 30, data = substr(data, 1, 240)")
    query(database, "UPDATE matches SET data = randomblob(240) WHERE pair_id = 2147483647 + 3")
    before = rows(database)["matches"]
    assert "images 1 and 3 unverified" in make(**QUICK).said
    assert rows(database)["matches"] == before
    assert [25 <= count <= 30 for count in inliers(database).values()] == [True, True]


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize(
    "recipe", [{"preset": "fast"}, {"preset": "quality"}, {"preset": "classic", "upright": True}]
)
def test_new_photos_follow_the_recipe_of_the_old(make, afresh, photos, database, recipe, recorded):
    make(max_features=300, **recipe)
    if not recorded:
        as_first_release(database)
    shoot(photos / "3.jpg", view(3), model="A", film=42)
    assert f"get --preset {recipe['preset']}" in make(max_features=300).said
    assert rows(database) == afresh(max_features=300, **recipe)


def test_a_recipe_that_does_not_fit_or_cannot_be_told_gets_a_warning(make, photos, database, tmp_path):
    make(**QUICK)
    shoot(photos / "3.jpg", view(3))
    assert "poorly: they get --preset classic, but --preset fast fits" in make(preset="classic").said
    as_first_release(database)
    shoot(tmp_path / "elsewhere/4.jpg", view(4))
    assert "none of their photos can be read" in make(photos=tmp_path / "elsewhere", **QUICK).said
    query(database, "UPDATE descriptors SET data = zeroblob(128 * rows)")
    shoot(photos / "5.jpg", view(5))
    assert "no preset gives features like those of" in make(pairs="none", **QUICK).said


def test_a_list_names_the_photos_to_add_and_gives_them_a_camera(make, photos, database, tmp_path):
    names = tmp_path / "list.txt"
    for text in ("\ufeff1.jpg \r\n\r\n./0.jpg\r\n1.jpg", "2.jpg\nnobody.jpg\n"):
        names.write_text(text, encoding="utf-8")
        outcome = make(image_list=names, single_camera=True, **QUICK)
    assert (outcome.added, outcome.skipped, "lacks" in outcome.said) == (1, 1, False)
    assert [camera[0] for _, camera in sorted(cameras(database).items())] == [1, 1, 2]
