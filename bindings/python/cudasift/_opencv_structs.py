"""cv2.KeyPoint and cv2.DMatch, to and from arrays of their structs.

Their constructors take up to 1.5 microseconds each, which for one image is many times the GPU's work. So the
extension copies the structs into new objects, once an object from the constructor has shown the same layout.
"""

import functools
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _core
from ._arrays import Array

# The fields, in the order of OpenCV's structs and of their constructors' arguments.
KEYPOINT = np.dtype(
    [(name, "f4") for name in ("x", "y", "size", "angle", "response")]
    + [("octave", "i4"), ("class_id", "i4")]
)
DMATCH = np.dtype([("queryIdx", "i4"), ("trainIdx", "i4"), ("imgIdx", "i4"), ("distance", "f4")])


def _bytes(structs: Array) -> Array:
    return structs.view(np.uint8).reshape(len(structs), structs.itemsize)


@functools.cache
def _is_plain(kind: type, dtype: np.dtype[Any]) -> bool:
    """Whether an object of this type is its header and this struct, and no more."""
    if not 0 <= kind.__basicsize__ - object.__basicsize__ - dtype.itemsize < 8:
        return False
    values = tuple(range(1, 1 + len(dtype.names or ())))
    found = np.zeros(1, dtype)
    return _core.from_objects(kind, (kind(*values),), _bytes(found)) and found[0].item() == values


def to_groups(kind: type, structs: Array, counts: Array) -> tuple[tuple[Any, ...], ...]:
    """Objects of OpenCV's type `kind`, in tuples of `counts` each."""
    if _is_plain(kind, structs.dtype):
        return _core.to_groups(kind, _bytes(structs), np.asarray(counts, np.int64))
    objects = itertools.starmap(kind, structs.tolist())
    return tuple(tuple(itertools.islice(objects, count)) for count in counts)


def to_objects(kind: type, structs: Array) -> tuple[Any, ...]:
    return to_groups(kind, structs, [len(structs)])[0]


def from_keypoints(keypoints: Iterable[Any]) -> Array:
    import cv2

    keypoints = tuple(keypoints)
    structs = np.empty(len(keypoints), KEYPOINT)
    if _is_plain(cv2.KeyPoint, KEYPOINT) and _core.from_objects(cv2.KeyPoint, keypoints, _bytes(structs)):
        return structs
    try:
        return np.array([(*point.pt, point.size, point.angle, 0, 0, 0) for point in keypoints], KEYPOINT)
    except AttributeError as error:
        raise TypeError(f"keypoints must be cv2.KeyPoint: {error}") from None


def to_array(value: Any) -> Array:
    """The array in a cv2.UMat, which is None if it is empty. Anything else is returned as it is."""
    return value.get() if is_umat(value) else value


def is_umat(value: Any) -> bool:
    return type(value).__name__ == "UMat"
