"""match_images, and its steps."""

import pickle
import signal

import cv2
import numpy as np
import pytest
from scenes import VIEW, corner_error, texture, warp

import cudasift

A = texture(240, 180)
B = warp(A)


def errors(a_xy, b_xy):
    return np.linalg.norm(cv2.perspectiveTransform(a_xy[None].astype(float), VIEW)[0] - b_xy, axis=1)


@pytest.mark.parametrize("size", [1, 1.3])
def test_pages_in_large_type_match_on_an_overlap_and_not_on_their_words(device, size):
    words = (
        "the feature of each image is matched with another by its descriptor and verified against geometry"
    )

    def page(seed):
        random, image = np.random.default_rng(seed), np.full((400, 500), 245, np.uint8)
        for y in range(40, 400, int(40 * size)):
            line = " ".join(random.choice(words.split(), 12))
            cv2.putText(image, line, (5, y), cv2.FONT_HERSHEY_COMPLEX, size, 10, 1, cv2.LINE_AA)
        return image

    assert len(cudasift.match_images(page(0), page(1), device=device)) == 0
    found = cudasift.match_images(page(0)[:240], page(0)[160:], device=device)
    assert np.sum(abs(found.a_xy - found.b_xy - (0, 160)).max(axis=1) < 0.5) > 200


@pytest.mark.parametrize(("effort", "median"), [("fast", 0.3), ("thorough", 0.08), ("extreme", 0.08)])
def test_each_effort_gives_points(device, effort, median):
    found = cudasift.match_images(A, B, effort=effort, max_features=400, device=device)
    assert found.a_xy.shape == found.b_xy.shape == (len(found), 2)
    assert len(found) > 100
    assert np.median(errors(found.a_xy, found.b_xy)) < median
    assert 0.7 < found.scores.min() <= found.scores.max() <= 1
    assert found.matrix is None


def test_a_model_leaves_its_inliers_and_survives_pickling(device):
    found = cudasift.match_images(A, B, max_features=400, model="homography", device=device)
    loaded = pickle.loads(pickle.dumps(found))
    assert corner_error(loaded.matrix, width=240, height=180) < 0.2
    assert len(loaded) == len(found) > 100
    assert loaded.b_xy.tobytes() == found.b_xy.tobytes()
    nothing = cudasift.match_images(
        A, texture(240, 180, 2), max_features=400, model="fundamental", device=device
    )
    assert (nothing.matrix, nothing.a_xy.shape) == (None, (0, 2))


def test_the_steps_work_on_their_own(device):
    matcher = cudasift.ImageMatcher(device=device)
    a, b = (matcher.extract_tilted(image, max_features=200) for image in (A, B))
    assert len(a) > 400
    matches = cudasift.Matcher(device=device).match_by_consensus(a, b)
    aligned = matcher.align(A, B, a, b, matches)
    assert np.array_equal(aligned.a_xy, a.xy[matches.pairs[:, 0]])
    before = errors(aligned.a_xy, b.xy[matches.pairs[:, 1]])
    assert np.median(errors(aligned.a_xy, aligned.b_xy)) < np.median(before) / 2
    assert len(matcher.align(A, B, a, b, [])) == 0


def test_it_takes_the_options_of_extraction_and_says_why_it_is_empty(device):
    left = np.zeros(A.shape, bool)
    left[:, :120] = True
    found = cudasift.match_images(
        A, B, mask_a=left, preset="precise", max_features=150, model="affine", confidence=0.99, device=device
    )
    assert len(found) > 30 and found.a_xy[:, 0].max() < 120
    assert (found.feature_counts, found.why_empty) == ((150, 150), "")
    plain = cudasift.match_images(A, B, "fast", upscale=False, min_scale=3, threads=1, device=device)
    assert plain.feature_counts[0] == len(cudasift.extract(A, min_scale=3, device=device))
    none = pickle.loads(pickle.dumps(cudasift.match_images(A, B, mask_b=left & False, device=device)))
    assert (none.feature_counts[1], none.why_empty) == (0, "too few features in the second image")


def test_ctrl_c_ends_a_call_on_the_cpu_before_it_is_done():
    matcher = cudasift.ImageMatcher(device="cpu", threads=1)
    images = np.random.default_rng(0).integers(0, 256, (2, 1500, 1500), np.uint8)
    interrupts = []

    def handler(*_):  # Python itself would run it once, after the call
        interrupts.append(1)
        if len(interrupts) == 3:
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    before = signal.signal(signal.SIGALRM, handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            matcher.match(*images, effort="extreme")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert "match" in [entry.name for entry in caught.traceback]
    assert len(matcher.match(A, B, max_features=400)) > 100


def test_wrong_arguments_are_named():
    with pytest.raises(ValueError, match="effort must be one of fast, thorough, extreme"):
        cudasift.match_images(A, B, "hard")
    with pytest.raises(ValueError, match="model must be"):
        cudasift.match_images(A, B, model="plane")
    with pytest.raises(TypeError, match="array of numbers"):
        cudasift.match_images("a.jpg", "b.jpg")
    few = cudasift.extract(A, 10)
    with pytest.raises(ValueError, match="not between"):
        cudasift.ImageMatcher().align(A, A, few, few, [[0, 10]])


def test_tensors_stay_on_their_gpu(gpu):
    torch = pytest.importorskip("torch")
    found = cudasift.match_images(torch.from_numpy(A).cuda(), torch.from_numpy(B).cuda())
    assert found.b_xy.is_cuda
    assert np.array_equal(found.b_xy.cpu().numpy(), cudasift.match_images(A, B, device=gpu).b_xy)


def test_a_negative_is_matched_by_its_structure(device):
    found = cudasift.match_images(A, 255 - B, max_features=400, model="homography", device=device)
    assert corner_error(found.matrix, width=240, height=180) < 0.5
    assert len(found) > 500
