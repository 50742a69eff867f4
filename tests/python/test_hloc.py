"""hloc's files, read as hloc reads them: by these names, shapes and conventions."""

import itertools

import h5py
import numpy as np
import pycolmap
import pytest
from scenes import room

import cudasift

NAMES = ["day/0.png", "day/1.png", "nuit/é.png"]
SIZES = dict.fromkeys(NAMES, (400, 300))


@pytest.fixture(scope="module")
def features():
    return {name: cudasift.extract(room(view), 1000) for view, name in enumerate(NAMES)}


def read_pairs(path, *names):
    """hloc tries both orders of the names, with a dash for each slash."""
    with h5py.File(path) as file:
        for step in (1, -1):
            if group := file.get("/".join(name.replace("/", "-") for name in names[::step])):
                partners, scores = group["matches0"][()], group["matching_scores0"][()]
                (found,) = np.nonzero(partners != -1)
                return np.column_stack([found, partners[found]])[:, ::step], scores[found]
    raise KeyError(names)


def test_hlocs_own_matching_of_the_features_gives_our_matches(features, tmp_path):
    for name in NAMES + NAMES[:1]:
        cudasift.hloc.write_features(tmp_path / "out/features.h5", {name: features[name]}, SIZES)
    with h5py.File(tmp_path / "out/features.h5") as file:
        first, second = ({key: value[()] for key, value in file[name].items()} for name in NAMES[:2])
        assert file[NAMES[2]]["keypoints"].attrs["uncertainty"] == 1
    a, b = features[NAMES[0]], features[NAMES[1]]
    assert first["image_size"].tolist() == [400, 300]
    assert np.array_equal(first["keypoints"], a.xy)  # hloc adds COLMAP's half pixel itself
    assert np.allclose([first["scales"], np.radians(first["oris"])], [a.scale, a.angle])
    cosines = np.einsum("dn,dm->nm", first["descriptors"], second["descriptors"])
    matches = cudasift.Matcher().match(a, b, ratio=0.7)
    i, j = matches.pairs.T
    assert len(i) > 100
    assert np.array_equal(cosines.argmax(axis=1)[i], j)
    assert np.sqrt(2 - 2 * cosines[i, j]) == pytest.approx(matches.distances, abs=0.01)


def test_the_matches_are_read_in_either_order_and_colmap_verifies_them(features, tmp_path):
    path, matcher = tmp_path / "matches.h5", cudasift.Matcher()
    found = {pair: matcher.match(*map(features.get, pair)) for pair in itertools.combinations(NAMES, 2)}
    cudasift.hloc.write_matches(path, found, features)
    camera = pycolmap.Camera(model="SIMPLE_PINHOLE", width=400, height=300, params=[480, 200, 150])
    for (first, second), matches in found.items():
        pairs, scores = read_pairs(path, second, first)
        assert np.array_equal(pairs[:, ::-1], matches.pairs)
        assert scores == pytest.approx(1 - matches.distances**2 / 4, abs=0.002)
        a, b = (features[name].xy.astype(float) + 0.5 for name in (second, first))
        geometry = pycolmap.estimate_two_view_geometry(camera, a, camera, b, pairs.astype(np.uint32))
        assert len(geometry.inlier_matches) > 0.9 * len(pairs) > 100

    cudasift.hloc.write_matches(path, {(NAMES[1], NAMES[0]): [[5, 7]], (NAMES[1], NAMES[2]): []}, features)
    assert read_pairs(path, NAMES[0], NAMES[1])[0].tolist() == [[7, 5]]
    assert len(read_pairs(path, NAMES[1], NAMES[2])[0]) == 0
    assert len(read_pairs(path, NAMES[0], NAMES[2])[0]) == len(found[NAMES[0], NAMES[2]])


def test_what_the_files_cannot_hold_is_named(features, tmp_path):
    path, a = tmp_path / "a.h5", features[NAMES[0]]
    for words, call, *arguments in (
        ("width, height", cudasift.hloc.write_features, {"x": a}, {"x": (300, 400, 3)}),
        ("no descriptors", cudasift.hloc.write_features, {"x": cudasift.Features(a.xy)}, {"x": (4, 3)}),
        ("y has matches, but no", cudasift.hloc.write_matches, {("x", "y"): []}, {"x": a}),
        ("cannot tell", cudasift.hloc.write_matches, {("x/y", "x-y"): []}, {"x/y": a, "x-y": a}),
        (
            "one match a feature",
            cudasift.hloc.write_matches,
            {("x", "y"): [[0, 1], [0, 2]]},
            {"x": a, "y": a},
        ),
    ):
        with pytest.raises(ValueError, match=words):
            call(path, *arguments)
