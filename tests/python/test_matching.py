"""The ways of matching, and the similarity index, as a user calls them."""

import cv2
import numpy as np
import pycolmap
import pytest

import cudasift


def random_features(seed, count, noise=0, shift=(0, 0)):
    """The first `count` features of the scene `seed`, with descriptors of length 512."""
    scene = np.random.default_rng(seed)
    xy = scene.integers(0, 400, (600, 2))[:count] + shift
    values = scene.random((600, 128))[:count] + noise * np.random.default_rng(count).random((count, 128))
    values *= 512 / np.linalg.norm(values, axis=1, keepdims=True)
    return cudasift.Features(xy, values.round().astype(np.uint8))


def test_the_k_nearest_are_opencvs(device):
    a, b = random_features(1, 200), random_features(1, 300, noise=0.5)
    matches = cudasift.Matcher(device=device).match_knn(a, b, 4)
    theirs = cv2.BFMatcher().knnMatch(a.descriptors.astype("f"), b.descriptors.astype("f"), 4)
    assert matches.pairs.tolist() == [[m.queryIdx, m.trainIdx] for row in theirs for m in row]
    assert (512 * matches.distances).tolist() == [m.distance for row in theirs for m in row]


def test_colmaps_rule_gives_colmaps_matches(device):
    a, b = random_features(1, 500), random_features(1, 600, noise=1.25)
    options = pycolmap.FeatureMatchingOptions(use_gpu=False)
    options.sift.cpu_brute_force_matcher = True
    keypoints = [pycolmap.keypoints_from_matrix(np.c_[f.xy, f.scale, f.angle]) for f in (a, b)]
    descriptors = [
        pycolmap.FeatureDescriptors(pycolmap.FeatureExtractorType.SIFT, f.descriptors) for f in (a, b)
    ]
    matcher = pycolmap.FeatureMatcher.create(options, pycolmap.Device.cpu)
    theirs = matcher.match(keypoints[0], descriptors[0], keypoints[1], descriptors[1]).tolist()
    rule = {"max_distance": 0.7, "metric": "angle", "device": device}
    assert 50 < len(theirs) < 450
    assert cudasift.match(a, b, two_way_ratio=True, **rule).tolist() == theirs
    assert len(cudasift.match(a, b, **rule)) > len(theirs)


def test_features_are_tracked_near_their_predictions_and_along_disparities(device):
    a, b = random_features(1, 300), random_features(1, 300, noise=0.2, shift=(-30, 0))
    matcher = cudasift.Matcher(device=device)
    everything = [[i, i] for i in range(300)]
    assert len(matcher.match_near(a, b, 3, max_distance=0.3)) == 0
    assert matcher.match_near(a, b, 1, disparities=(0, 64)).pairs.tolist() == everything
    predicted = a.xy.astype(float) - (29, 1)
    predicted[0] = np.nan
    assert matcher.match_near(a, b, 3, predicted_xy=predicted).pairs.tolist() == everything[1:]
    with pytest.raises(ValueError, match="300"):
        matcher.match_near(a, b, 3, predicted_xy=predicted[1:])


def test_an_index_finds_the_other_views_of_each_scene(device):
    views = [random_features(seed, count, noise=0.2) for seed in (1, 2) for count in (600, 300, 100)]
    index = cudasift.SimilarityIndex(views, device=device)
    shares = []
    indices, scores = index.most_similar(3, progress=shares.append)
    assert len(index) == 6 and shares[-1] == 1
    assert indices[[0, 1, 3, 4]].tolist() == [[1, 2, -1], [0, 2, -1], [4, 5, -1], [3, 5, -1]]
    assert scores[0, 0] == scores[1, 0] > scores[0, 1] > scores[0, 2] == 0
    assert np.array_equal(index.most_similar(3, first=4)[0], indices[4:])

    found, own_scores = index.query(views[3], 4)
    assert found.tolist() == [3, 4, 5, -1]
    assert len(cudasift.signature(views[3])) == 512
    assert np.array_equal(index.query([cudasift.signature(views[3])], 4)[1], [own_scores])
    with pytest.raises(ZeroDivisionError):
        index.most_similar(progress=lambda _: 1 / 0)
    with pytest.raises(ValueError, match="count"):
        index.query(views[0], 0)
