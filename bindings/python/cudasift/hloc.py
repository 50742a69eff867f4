"""Writes the HDF5 files of hloc (Hierarchical-Localization), in place of its extract_features and
match_features. It needs h5py.

Names are the photos' paths within their folder, as in hloc's list of pairs. Each call adds to its file, and
replaces what is there under the same names. If the disk is full, the file stays as it was.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _checks, _files
from ._arrays import Array
from ._features import Features
from ._results import Matches, pairs_of

__all__ = ["write_features", "write_matches"]


# More than HDF5 takes: for a feature in each file, for a group's records, and for the growth of its indices.
_FEATURE_BYTES, _MATCH_BYTES, _GROUP_BYTES, _SPARE_BYTES = 540, 6, 8192, 1 << 22


def _open(path: str | os.PathLike[str], group_sizes: list[int]) -> Any:
    """With room for groups whose arrays have those bytes. A write that fails would damage all that the
    file holds. HDF5 gives back what is left over."""
    import h5py

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if Path(path).is_file() and h5py.is_hdf5(path):
        _files.reserve(Path(path), sum(size + _GROUP_BYTES for size in group_sizes) + _SPARE_BYTES)
    return h5py.File(path, "a")


def _replace(file: Any, name: str, **arrays: Array) -> None:
    file.pop(name, None)
    file.create_group(name).update(arrays)


def _checked(name: str, features: Features) -> Features:
    if not _checks.instance(f"the features of {name}", features, Features)._core.has_descriptors():
        raise ValueError(f"the features of {name} have no descriptors")
    return features


def _unit(descriptors: Array) -> Array:
    floats = descriptors.astype(np.float32)
    return floats / np.maximum(np.linalg.norm(floats, axis=1, keepdims=True), 1)


def write_features(
    path: str | os.PathLike[str], features: Mapping[str, Features], sizes: Mapping[str, tuple[int, int]]
) -> None:
    """Writes each photo's features, and its (width, height) from `sizes`, as hloc's own SIFT does: in
    float32, with descriptors 128 x N and of unit length, and with `scores`, `scales` and `oris`."""
    for name in features:
        if np.shape(sizes.get(name, ())) != (2,):
            raise ValueError(f"sizes must have the (width, height) of {name}")
    with _open(path, [_FEATURE_BYTES * len(_checked(*item)) for item in features.items()]) as file:
        for name, given in features.items():
            host = given.to("cpu")
            _replace(
                file,
                name,
                keypoints=host.xy,
                descriptors=_unit(host.descriptors).T,
                scores=np.abs(host.response) / 255,
                scales=host.scale,
                oris=np.degrees(host.angle),
                image_size=np.array(sizes[name]),
            )
            file[name]["keypoints"].attrs["uncertainty"] = 1.0  # in pixels; it scales hloc's epipolar test


def write_matches(
    path: str | os.PathLike[str],
    matches: Mapping[tuple[str, str], Matches | Array],
    features: Mapping[str, Features],
) -> None:
    """Writes the matches of each pair of names: Matches, or M x 2 indices into the two photos' `features`.
    A match's score is (1 + the cosine of its descriptors) / 2, as from hloc's nearest neighbours."""
    keys: dict[str, str] = {}  # hloc's name for a photo within a pair's
    for name in dict.fromkeys(name for pair in matches for name in pair):
        if name not in features:
            raise ValueError(f"{name} has matches, but no features")
        _checked(name, features[name])
        if (other := keys.setdefault(name.replace("/", "-"), name)) != name:
            raise ValueError(f"hloc's file of matches cannot tell {other} from {name}")
    key_of = {name: key for key, name in keys.items()}
    with _open(path, [_MATCH_BYTES * len(features[first]) for first, _ in matches]) as file:
        for (first, second), given in matches.items():
            a, b = features[first].to("cpu"), features[second].to("cpu")
            i, j = pairs_of(given, a, b).T
            if len(np.unique(i)) < len(i):
                raise ValueError(f"hloc holds one match a feature, but one of {first} has more in {second}")
            partners, scores = np.full(len(a), -1, np.int32), np.zeros(len(a), np.float16)
            partners[i] = j
            scores[i] = (1 + (_unit(a[i].descriptors) * _unit(b[j].descriptors)).sum(axis=1)) / 2
            file.pop(f"{key_of[second]}/{key_of[first]}", None)  # hloc reads a pair in either order
            _replace(file, f"{key_of[first]}/{key_of[second]}", matches0=partners, matching_scores0=scores)
