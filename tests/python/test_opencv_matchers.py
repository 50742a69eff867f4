"""cudasift.opencv's matchers, against OpenCV's brute force on its own descriptors."""

import cv2
import numpy as np
import pytest
from scenes import texture, warp

import cudasift

IMAGE = texture(240, 180)
A, B = (cv2.SIFT_create().detectAndCompute(image, None)[1] for image in (IMAGE, warp(IMAGE)))


def plain(found):
    if isinstance(found, cv2.DMatch):
        return found.queryIdx, found.imgIdx, found.trainIdx, found.distance
    assert type(found) is tuple
    return [plain(one) for one in found]


def root_sift(descriptors):
    return np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("k", [1, 2, 4, 32, 40])
def test_the_k_nearest_are_opencvs_to_the_bit(device, k):
    train = np.concatenate([B, B[:50]])  # with ties
    expected = plain(cv2.BFMatcher().knnMatch(A[:300], train, k))
    flann = cudasift.opencv.FlannBasedMatcher({"algorithm": 1, "trees": 5}, {"checks": 50}, device=device)
    assert plain(flann.knnMatch(A[:300], train, k=k)) == expected
    assert (
        plain(cudasift.opencv.BFMatcher_create(device=device).knnMatch(np.uint8(A[:300]), train, k))
        == expected
    )


@pytest.mark.parametrize("cross", [False, True])
def test_match_and_the_cross_check_are_opencvs(device, cross):
    ours, theirs = (
        cudasift.opencv.BFMatcher(cv2.NORM_L2, cross, device=device),
        cv2.BFMatcher(cv2.NORM_L2, cross),
    )
    a, b = np.concatenate([A, A[:50]]), np.concatenate([B[:50], B])
    assert plain(ours.match(cv2.UMat(a), np.asfortranarray(b, float))) == plain(theirs.match(a, b))
    for compact in (False, True):
        assert plain(ours.knnMatch(a, b, 1, None, compact)) == plain(theirs.knnMatch(a, b, 1, None, compact))


RANDOM = np.random.default_rng(1)
FLOATS = {
    "RootSIFT": (root_sift(A), root_sift(B)),
    "centred": (A / 512 - 0.1, B / 512 - 0.1),
    "queries beyond the range": (3.1 * A - 20, B),
    "one half": (A + (np.arange(128) == 127) / 2, B),
    "all within one step": (
        RANDOM.random((99, 128)),
        np.vstack([RANDOM.random((99, 128)), np.full(128, 999)]),
    ),
    "a few steps apart": (RANDOM.random((99, 128)), np.vstack([RANDOM.random((999, 128)), np.full(128, 30)])),
    "constant": (A[:9] / 7, np.full((20, 128), 0.5)),
    "few": (A[:9] / 7, B[:3] / 7),
}


@pytest.mark.parametrize("kind", FLOATS)
def test_any_floats_are_matched_exactly(device, kind):
    a, b = (np.float32(rows) for rows in FLOATS[kind])
    found = np.array(plain(cudasift.opencv.BFMatcher(device=device).knnMatch(a, b, 3)))
    a, b = np.float64(a), np.float64(b)
    distances = np.sqrt(np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T)
    least = np.sort(distances)[:, :3]
    assert np.allclose(found[..., 3], least, rtol=1e-6, atol=0)
    assert np.allclose(
        np.take_along_axis(distances, found[..., 2].astype(int), axis=1), least, rtol=1e-6, atol=0
    )


def test_the_library_does_nearly_all_of_the_work(monkeypatch):
    searched, full = [], cv2.batchDistance
    monkeypatch.setattr(cv2, "BFMatcher", None)
    monkeypatch.setattr(
        cv2, "batchDistance", lambda a, *rest, **named: searched.extend(a) or full(a, *rest, **named)
    )
    cudasift.opencv.BFMatcher().knnMatch(A, B, 2)
    assert searched == []
    cudasift.opencv.BFMatcher().knnMatch(root_sift(A), root_sift(B), 2)
    assert len(searched) < 0.1 * len(A)


def test_many_queries_are_matched_in_parts(device):
    queries = np.tile(np.uint8(B[:7]), (5000, 1))
    found = cudasift.opencv.BFMatcher(device=device).match(queries, B[:7])
    assert plain(found) == [(i, 0, i % 7, 0) for i in range(35000)]


def test_few_descriptors_or_none_are_as_in_opencv(device):
    ours, theirs = cudasift.opencv.BFMatcher(device=device), cv2.BFMatcher()
    spoilt = np.vstack([B[:20], np.full(128, np.nan, np.float32)])
    for a, b in (
        (A[:3], B[:1]),
        (A[:3], B[:0]),
        (A[:0], B),
        (None, B),
        (A[0], B),
        (spoilt, B),
        (A[:3], spoilt),
    ):
        assert plain(ours.knnMatch(a, b, 2)) == plain(theirs.knnMatch(a, b, 2))
        assert plain(ours.match(a, b)) == plain(theirs.match(a, b))
    assert ours.knnMatch(A, None, 2) == ours.match(A, None) == ours.knnMatch(A, 2) == ()


def test_added_images_are_searched_together(device):
    ours, theirs = cudasift.opencv.FlannBasedMatcher.create(device=device), cv2.BFMatcher()
    masks = [RANDOM.integers(0, 2, (99, size), np.uint8) for size in (5, 295, 100)]
    for images in ([B[:5], B[5:300]], [B[300:400]]):
        for matcher in (ours, theirs):
            matcher.add(images)
            matcher.train()
        assert plain(ours.knnMatch(A[:99], 2)) == plain(theirs.knnMatch(A[:99], 2))
    assert plain(ours.clone().match(A[:99])) == plain(theirs.match(A[:99]))
    assert plain(ours.match(A[:99], masks)) == plain(theirs.match(A[:99], masks=masks))
    assert plain(ours.knnMatch(A[:99], k=2, masks=masks)) == plain(theirs.knnMatch(A[:99], 2, masks))
    assert plain(ours.radiusMatch(A[:99], 300)) == plain(theirs.radiusMatch(A[:99], 300))
    assert (ours.clone(True).empty(), ours.empty(), len(ours.getTrainDescriptors())) == (True, False, 3)
    ours.clear()
    ours.add([None, B[:5]])  # the first image was blank
    assert plain(ours.match(B[3])) == [(0, 1, 3, 0)]


def test_other_norms_widths_and_masks_are_opencvs():
    a, b, mask = np.uint8(A[:50]), np.uint8(B[:60]), RANDOM.integers(0, 2, (50, 60), np.uint8)
    for norm, *arguments in (
        (cv2.NORM_L1, a, b),
        (cv2.NORM_L2, a[:, :64], b[:, :64]),
        (cv2.NORM_L2, a, b, mask),
    ):
        assert plain(cudasift.opencv.BFMatcher(norm).match(*arguments)) == plain(
            cv2.BFMatcher(norm).match(*arguments)
        )
    binary = cudasift.opencv.FlannBasedMatcher({"algorithm": 6, "table_number": 6}, {})
    assert plain(binary.knnMatch(a, b, 2)) == plain(cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(a, b, 2))


@pytest.mark.parametrize(
    ("words", "cross", "arguments"),
    [
        ("k must be 1", True, (A, B, 2)),
        ("k is out", False, (A, B, 0)),
        ("128 and 64", False, (A, B[:, :64], 2)),
    ],
)
def test_a_wrong_call_is_named(words, cross, arguments):
    with pytest.raises(ValueError, match=words):
        cudasift.opencv.BFMatcher(crossCheck=cross).knnMatch(*arguments)
