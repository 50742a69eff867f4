"""Writes the HDF5 files of hloc (Hierarchical-Localization), in place of its extract_features and
match_features. It needs h5py.

Names are the photos' paths within their folder, as in hloc's list of pairs. Each call adds to its file, and
replaces what is there under the same names.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _checks
from ._arrays import Array
from ._features import Features
from ._results import Matches, pairs_of

__all__ = ["write_features", "write_matches"]


def _open(path: str | os.PathLike[str]) -> Any:
    import h5py

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return h5py.File(path, "a")


def _replace(file: Any, name: str, **arrays: Array) -> None:
    file.pop(name, None)
    file.create_group(name).update(arrays)


def _on_host(name: str, features: Features) -> Features:
    if not _checks.instance(f"the features of {name}", features, Features)._core.has_descriptors():
        raise ValueError(f"the features of {name} have no descriptors")
    return features.to("cpu")


def _unit(descriptors: Array) -> Array:
    floats = descriptors.astype(np.float32)
    return floats / np.maximum(np.linalg.norm(floats, axis=1, keepdims=True), 1)


def write_features(
    path: str | os.PathLike[str], features: Mapping[str, Features], sizes: Mapping[str, tuple[int, int]]
) -> None:
    """Writes each photo's features, and its (width, height) from `sizes`, as hloc's own SIFT does."""
    for name in features:
        if np.shape(sizes.get(name, ())) != (2,):
            raise ValueError(f"sizes must have the (width, height) of {name}")
    with _open(path) as file:
        for name, given in features.items():
            host = _on_host(name, given)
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
        if (other := keys.setdefault(name.replace("/", "-"), name)) != name:
            raise ValueError(f"hloc's file of matches cannot tell {other} from {name}")
    key_of = {name: key for key, name in keys.items()}
    with _open(path) as file:
        for (first, second), given in matches.items():
            a, b = _on_host(first, features[first]), _on_host(second, features[second])
            i, j = pairs_of(given, a, b).T
            if len(np.unique(i)) < len(i):
                raise ValueError(f"hloc holds one match a feature, but one of {first} has more in {second}")
            partners, scores = np.full(len(a), -1, np.int32), np.zeros(len(a), np.float16)
            partners[i] = j
            scores[i] = (1 + (_unit(a[i].descriptors) * _unit(b[j].descriptors)).sum(axis=1)) / 2
            file.pop(f"{key_of[second]}/{key_of[first]}", None)  # hloc reads a pair in either order
            _replace(file, f"{key_of[first]}/{key_of[second]}", matches0=partners, matching_scores0=scores)
