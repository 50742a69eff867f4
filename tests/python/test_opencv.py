"""cudasift.opencv, against OpenCV's own SIFT."""

import cv2
import numpy as np
import pytest
from scenes import texture

import cudasift

IMAGE = texture()


def cosines(a, b):
    return (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


@pytest.mark.parametrize("precise", [True, False])
def test_it_finds_opencvs_keypoints_and_descriptors(device, precise):
    theirs, expected = cv2.SIFT_create(enable_precise_upscale=precise).detectAndCompute(IMAGE, None)
    ours, found = cudasift.opencv.SIFT_create(enable_precise_upscale=precise, device=device).detectAndCompute(
        IMAGE, None
    )
    assert (type(ours), type(ours[0]), found.dtype) == (type(theirs), cv2.KeyPoint, expected.dtype)
    matches = cv2.BFMatcher().match(expected, found)
    twins = [(theirs[m.queryIdx], ours[m.trainIdx]) for m in matches]
    offsets = np.array([np.subtract(a.pt, b.pt) for a, b in twins])
    assert (np.linalg.norm(offsets, axis=1) < 1).mean() > 0.8
    assert np.abs(np.median(offsets, axis=0)).max() < 0.03
    assert np.median(cosines(expected, found[[m.trainIdx for m in matches]])) > 0.97
    assert np.median([abs(a.angle - b.angle) for a, b in twins]) < 4
    assert np.median([(a.size / b.size, a.response / b.response) for a, b in twins], axis=0) == pytest.approx(
        1, abs=0.04
    )
    assert np.mean([a.octave & 0xFFFF == b.octave & 0xFFFF for a, b in twins]) > 0.7


def test_each_side_describes_the_others_keypoints(device):
    sift = cudasift.opencv.SIFT_create(300, device=device)
    ours, found = sift.detectAndCompute(cv2.cvtColor(IMAGE, cv2.COLOR_GRAY2BGR), None)
    assert len(ours) == len(sift.detect(IMAGE)) == 300
    assert cosines(sift.compute(IMAGE, ours)[1], found).min() > 0.999
    assert (
        np.median(cosines(cv2.SIFT_create(enable_precise_upscale=True).compute(IMAGE, ours)[1], found)) > 0.97
    )


def test_without_a_limit_all_features_are_returned():
    image = np.tile(IMAGE, (4, 4))
    assert (
        len(cudasift.opencv.SIFT_create().detect(image))
        == len(cudasift.extract(image, 200000, "standard"))
        > 16384
    )


def test_empty_results_are_as_opencvs():
    assert cudasift.opencv.SIFT_create().detectAndCompute(IMAGE, np.zeros_like(IMAGE)) == ((), None)
    assert (
        cudasift.opencv.SIFT_create(0, 3, 0.04, 10, 1.6, cv2.CV_8U).detectAndCompute(IMAGE, None)[1].dtype
        == np.uint8
    )


@pytest.mark.parametrize("setting", [{"nOctaveLayers": 4}, {"sigma": 2.0}, {"descriptorType": cv2.CV_16U}])
def test_a_setting_that_cannot_be_honoured_raises(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        cudasift.opencv.SIFT_create(**setting)
