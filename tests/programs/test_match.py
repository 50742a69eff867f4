"""sift_match, sift_extract and the samples."""

import json
import os

import cv2
import numpy as np
import pytest
from scenes import corner_error, room, save, texture, warp

import cudasift


@pytest.fixture
def pair(tmp_path):
    return save(tmp_path / 'a "1".png', texture()), save(tmp_path / "b é.png", warp(texture()))


def test_a_pair_gives_its_homography_and_a_picture(run, pair, device, tmp_path):
    result = json.loads(
        run(
            "sift_match",
            *pair,
            "--device",
            device,
            "--json",
            "--max-features",
            500,
            "--out",
            tmp_path / "m.png",
        )
    )
    assert result["features"] == [500, 500]
    assert result["matches"] >= result["inliers"] > 200
    assert corner_error(result["model"]) < 0.3
    assert ("CPU" in result["device"]) == (device == "cpu")
    picture = cv2.imread(str(tmp_path / "m.png")).astype(int)
    assert picture.shape == (300, 800, 3)
    assert (picture[..., 1] > picture[..., 0] + 50).mean() > 0.02


def test_a_pair_with_reversed_contrast_gives_its_homography(run, pair, device, tmp_path):
    negative = save(tmp_path / "negative.png", 255 - warp(texture()))
    result = json.loads(run("sift_match", pair[0], negative, "--device", device, "--json"))
    assert corner_error(result["model"]) < 1


def matches_of(run, pair, *flags):
    file = pair[0].with_name("matches.txt")
    run("sift_match", *pair, "--device", "cpu", "--max-features", 300, "--matches", file, *flags)
    return np.loadtxt(file, ndmin=2)


@pytest.mark.parametrize("effort", [None, "fast"])
def test_the_matches_are_those_of_match_images(run, pair, effort):
    options = {"effort": effort} if effort else {}
    found = cudasift.match_images(texture(), warp(texture()), max_features=300, device="cpu", **options)
    assert len(found.a_xy) > 100
    matches = matches_of(run, pair, *(["--effort", effort] if effort else []))
    assert matches == pytest.approx(np.hstack([found.a_xy, found.b_xy]), abs=1e-3)


def test_the_fast_effort_and_preset_give_the_ratio_test_on_plain_features(run, pair):
    a, b = (cudasift.extract(image, 300, device="cpu") for image in (texture(), warp(texture())))
    first, second = cudasift.match(a, b).T
    matches = matches_of(run, pair, "--effort", "fast", "--preset", "fast")
    assert matches == pytest.approx(np.hstack([a.xy[first], b.xy[second]]), abs=1e-3)


def test_each_flag_of_extraction_has_an_effect_under_the_default_effort(run, pair):
    flags = [
        "",
        "--preset=standard",
        "--upright",
        "--spread",
        "--distinctive",
        "--min-scale=3",
        "--max-scale=2",
    ]
    assert len({matches_of(run, pair, *flag.split()).tobytes() for flag in flags}) == len(flags)


def test_a_budget_that_only_the_ratio_test_takes_is_matched_by_it(run, pair):
    assert json.loads(run("sift_match", *pair, "--json", "--max-features", 200000))["inliers"] > 200
    assert "131072" in run("sift_match", *pair, "--max-features", 200000, "--effort", "thorough", fails=True)


def test_a_number_with_a_leading_zero_is_decimal(run, pair):
    assert json.loads(run("sift_match", *pair, "--json", "--max-features", "0100"))["features"] == [100, 100]


def test_an_output_that_is_replaced_keeps_its_permissions(run, pair, tmp_path):
    (tmp_path / "matches.txt").touch(0o600)
    assert len(matches_of(run, pair, "--effort", "fast")) > 100
    assert (tmp_path / "matches.txt").stat().st_mode & 0o777 == 0o600


def test_no_model_is_a_result(run, pair, device, tmp_path):
    other = save(tmp_path / "other.png", texture(seed=2))
    assert json.loads(run("sift_match", pair[0], other, "--device", device, "--json"))["model"] is None


@pytest.mark.parametrize("model", ["similarity", "affine"])
def test_mosaic_tiles_give_their_shift(run, device, tmp_path, model):
    tiles = save(tmp_path / "a.png", texture()[:280, :250]), save(tmp_path / "b.png", texture()[16:, 160:])
    found = json.loads(run("sift_match", *tiles, "--device", device, "--json", "--model", model))["model"]
    assert np.ravel(found) == pytest.approx([1, 0, -160, 0, 1, -16, 0, 0, 1], abs=0.3)
    assert np.ravel(found)[[0, 1, 3, 4]] == pytest.approx([1, 0, 0, 1], abs=0.003)


def test_guided_matching_adds_inliers_under_a_fundamental_matrix(run, device, tmp_path):
    views = [save(tmp_path / f"{view}.png", room(view)) for view in (0, 3)]
    flags = [*views, "--device", device, "--json", "--model", "fundamental"]
    plain, guided = json.loads(run("sift_match", *flags)), json.loads(run("sift_match", *flags, "--guided"))
    assert guided["inliers"] > plain["inliers"] > 100
    assert np.linalg.svd(np.reshape(plain["model"], (3, 3)))[1][2] < 1e-12


def test_masks_limit_the_features(run, pair, tmp_path):
    black = save(tmp_path / "black.png", np.zeros((300, 400), np.uint8))
    result = json.loads(run("sift_match", *pair, "--json", "--max-features", 9, "--mask-b", black))
    assert result["features"] == [9, 0]
    assert "too few features" in result["why_empty"]
    assert "20 x 10" in run(
        "sift_match", *pair, "--mask-a", save(black, np.zeros((10, 20), np.uint8)), fails=True
    )


@pytest.mark.parametrize(
    "flags",
    [
        ["--preset", "best"],
        ["--max-features", "0"],
        ["--max-features", "1e3x"],
        ["--max-scale", "2", "--min-scale", "5"],
        ["--threads", "-1"],
        ["--device", "gpu"],
        ["--model", "spline"],
        ["--colour"],
    ],
)
def test_a_bad_flag_is_named_by_every_program(run, pair, flags, tmp_path):
    for command in (
        ["sift_match", *pair],
        ["sift_extract", tmp_path, "--out", tmp_path / "out"],
        ["sift_colmap", tmp_path, tmp_path / "database.db"],
        ["split_image", pair[0]],
    ):
        assert flags[0] in run(*command, *flags, fails=2)
    assert set(tmp_path.iterdir()) == set(pair)


def test_threads_limit_the_cpu_and_change_no_result(run, pair):
    one, three = (
        json.loads(run("sift_match", *pair, "--json", "--device", "cpu", "--threads", n)) for n in (1, 3)
    )
    assert (one["device"], three["device"]) == ("CPU (1 thread)", "CPU (3 threads)")
    assert one["model"] == three["model"] is not None


def test_a_hidden_gpu_is_an_error_when_asked_for(run, pair):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert "GPU 0 cannot be used" in run("sift_match", *pair, "--device", 0, fails=True, env=hidden)
    assert "CPU" in run("sift_match", *pair, env=hidden)


def test_a_gpu_without_matching_code_is_an_error_when_asked_for(run, pair, gpu):
    no_code = os.environ | {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1"}
    assert "GPU 0 cannot be used" in run("sift_match", *pair, "--device", gpu, fails=True, env=no_code)
    assert "CPU" in run("sift_match", *pair, env=no_code)


def test_extract_writes_colmaps_text_format(run, device, tmp_path):
    x, y = np.meshgrid(np.arange(80), np.arange(60))
    save(
        tmp_path / "in/sub/blob.PNG",
        (50 + 150 * np.exp(-((x - 30) ** 2 + (y - 20) ** 2) / 18)).astype(np.uint8),
    )
    (tmp_path / "in/notes.txt").write_text("not an image")
    run("sift_extract", tmp_path / "in", "--out", tmp_path / "out", "--device", device, "--max-features", 1)
    head, row = (tmp_path / "out/sub/blob.PNG.txt").read_text().splitlines()
    values = row.split(" ")
    assert head == "1 128"
    assert [float(value) for value in values[:3]] == pytest.approx([30.5, 20.5, 2.7], abs=0.1)
    assert np.linalg.norm([int(value) for value in values[4:]]) == pytest.approx(512, abs=3)
    assert len(values) == 132


def test_inputs_that_would_share_an_output_are_refused(run, tmp_path):
    files = [save(tmp_path / folder / "same.png", texture()) for folder in "ab"]
    assert "same.png.txt" in run("sift_extract", *files, "--out", tmp_path / "out", fails=True)
    assert not (tmp_path / "out").exists()


def test_the_demo_is_near_the_truth(run, device, tmp_path):
    lines = run("sift_demo", "--device", device, "--out", tmp_path / "demo.jpg").splitlines()
    assert float(next(line for line in lines if line.startswith("error")).split()[1]) < 0.5


def test_the_c_example_finds_its_shift(run):
    assert "shifted by 30, 20" in run("c_example")


def test_both_drivers_of_split_image_agree(run, device, tmp_path):
    image = save(tmp_path / "tall.png", texture(100, 1500))
    for driver in ("threads", "streams"):
        run(
            "split_image",
            image,
            "--device",
            f"{device},{device}",
            "--driver",
            driver,
            "--max-features",
            300,
            "--out",
            tmp_path / driver,
        )
    assert (tmp_path / "threads").read_text().startswith("300 128")
    assert (tmp_path / "threads").read_text() == (tmp_path / "streams").read_text()


def test_split_image_extracts_once(run, pair):
    assert run("split_image", pair[0]).count(" features in ") == 1


def test_split_image_keeps_to_its_mask(run, pair, tmp_path):
    lower = np.zeros((300, 400), np.uint8)
    lower[150:] = 255
    run(
        "split_image",
        pair[0],
        "--strips",
        3,
        "--mask",
        save(tmp_path / "m.png", lower),
        "--out",
        tmp_path / "f",
    )
    assert 150 <= np.loadtxt(tmp_path / "f", skiprows=1)[:, 1].min() < 155


def test_the_stages_sample_finds_what_extract_sift_does(run, pair, gpu):
    whole, staged = (int(line.split()[-2]) for line in run("classic_stages", pair[0]).splitlines()[1:])
    assert whole == staged > 100


def test_the_benchmark_writes_its_json(run, device, tmp_path):
    run(
        "sift_bench",
        "--device",
        device,
        "--filter",
        "extract/vga",
        "--repeats",
        1,
        "--json",
        tmp_path / "b.json",
    )
    (case,) = json.loads((tmp_path / "b.json").read_text())["cases"]
    assert (case["name"], case["count"]) == ("extract/vga", 2048)
