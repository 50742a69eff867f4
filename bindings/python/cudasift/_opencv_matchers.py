"""The interface of cv2.BFMatcher and cv2.FlannBasedMatcher over the library's exact matcher."""

import copy
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arrays, _checks, _core, _devices, _opencv_structs
from ._arrays import Array
from ._matcher import Matcher
from ._nearest import WIDTH, Index
from ._shortcuts import kept_matcher

if TYPE_CHECKING:
    import cv2

DMatches = tuple["cv2.DMatch", ...]

_NORM_L2 = 4
_NORM_HAMMING = 6
_FLANN_INDEX_LSH = 6


def _rows(descriptors: Any) -> Array:
    """Packed rows of uint8 or float32. None, which SIFT gives for a blank image, is no rows."""
    descriptors = _opencv_structs.to_array(descriptors)
    rows = np.empty(0) if descriptors is None else _arrays.on_host(descriptors)
    if rows.dtype.kind not in "iuf":
        raise TypeError(f"descriptors must be an array of numbers, not of {rows.dtype}")
    if rows.ndim not in (1, 2):
        raise ValueError(f"descriptors must have one a row, not the shape {rows.shape}")
    rows = np.atleast_2d(rows) if rows.size else np.empty((0, WIDTH))
    return np.require(rows, np.uint8 if rows.dtype == np.uint8 else np.float32, ["C", "A", "E"])


def _is_given(mask: Any) -> bool:
    if isinstance(mask, list | tuple):
        return any(map(_is_given, mask))
    return (mask := _opencv_structs.to_array(mask)) is not None and mask.size > 0


class _TrainSet:
    """The descriptors of one or more images, which are searched together."""

    def __init__(self, images: list[Array]) -> None:
        self.images = images
        self.starts = np.cumsum([0, *map(len, images)])
        filled = [rows for rows in images if len(rows)] or [_rows(None)]
        self.rows = filled[0] if len(filled) == 1 else _rows(np.concatenate(filled))
        self._indices: dict[int | str, Index] = {}

    def index(self, matcher: Matcher) -> Index:
        return self._indices.setdefault(matcher.device, Index(self.rows, matcher))


class DescriptorMatcher:
    """What the two matchers share. The library searches rows of 128 values by their L2 distance. Any other
    norm or width, a mask and radiusMatch go to cv2.BFMatcher, so every result is exact.

    Whole numbers from 0 to 255 give OpenCV's indices and distances to the bit, for k up to 32. Other floats,
    such as RootSIFT, give them up to float32's rounding, for k up to 26: the library lists candidates among
    rounded copies, and the CPU measures those. A larger k goes to cv2.BFMatcher too.
    """

    def __init__(self, norm: int, cross_check: bool, device: _devices.DeviceLike) -> None:
        self._norm = norm
        self._cross_check = cross_check
        self._device = _devices.pinned(device)
        kept_matcher(device)  # a wrong device fails here
        self._added: list[Array] = []
        self._trained: _TrainSet | None = None

    def match(
        self, queryDescriptors: Any, trainDescriptors: Any = ..., mask: Any = None, *, masks: Any = None
    ) -> DMatches:
        """Each query's nearest. Without trainDescriptors, among those that were added."""
        import cv2

        if _is_list_of_masks(trainDescriptors):
            trainDescriptors, masks = ..., trainDescriptors
        queries, train = _rows(queryDescriptors), self._train_set(trainDescriptors)
        if not self._is_ours(queries, train, [mask, masks]):
            return tuple(self._in_opencv("match", queries, train, masks=masks or [mask]))
        return _opencv_structs.to_objects(cv2.DMatch, self._search(queries, train, 1)[0])

    def knnMatch(
        self,
        queryDescriptors: Any,
        trainDescriptors: Any = ...,
        k: Any = None,
        mask: Any = None,
        compactResult: bool = False,
        *,
        masks: Any = None,
    ) -> tuple[DMatches, ...]:
        """Each query's k nearest, the nearest first. Without trainDescriptors, among those that were
        added."""
        import cv2

        if np.isscalar(trainDescriptors):
            trainDescriptors, k, masks, mask, compactResult = (
                ...,
                trainDescriptors,
                k or masks,
                None,
                mask or compactResult,
            )
        k = _checks.integer("k", k, 1)
        if self._cross_check and k > 1:
            raise ValueError(f"with crossCheck k must be 1, not {k}")
        queries, train = _rows(queryDescriptors), self._train_set(trainDescriptors)
        if trainDescriptors is None or not train.images:
            return ()
        if not self._is_ours(queries, train, [mask, masks]):
            return tuple(
                self._in_opencv(
                    "knnMatch", queries, train, k, masks=masks or [mask], compactResult=compactResult
                )
            )
        matches, counts = self._search(queries, train, k)
        return _opencv_structs.to_groups(cv2.DMatch, matches, counts[counts > 0] if compactResult else counts)

    def radiusMatch(
        self,
        queryDescriptors: Any,
        trainDescriptors: Any = ...,
        maxDistance: Any = None,
        mask: Any = None,
        compactResult: bool = False,
        *,
        masks: Any = None,
    ) -> tuple[DMatches, ...]:
        """All within maxDistance of each query, from OpenCV's brute force."""
        if np.isscalar(trainDescriptors):
            trainDescriptors, maxDistance, masks = ..., trainDescriptors, maxDistance or masks
            mask, compactResult = None, mask or compactResult
        queries, train = _rows(queryDescriptors), self._train_set(trainDescriptors)
        radius = _checks.number("maxDistance", maxDistance)
        return tuple(
            self._in_opencv(
                "radiusMatch", queries, train, radius, masks=masks or [mask], compactResult=compactResult
            )
        )

    def add(self, descriptors: Sequence[Any]) -> None:
        """Adds a list of images' descriptors to those that are searched. A match's imgIdx counts them."""
        images = [descriptors] if getattr(descriptors, "ndim", 0) == 2 else descriptors
        self._added = self._added + [_rows(rows).copy() for rows in images]
        self._trained = None

    def train(self) -> None:
        """Does nothing: an exact search builds no tree."""

    def getTrainDescriptors(self) -> tuple[Array, ...]:
        """Those that were added."""
        return tuple(rows.copy() for rows in self._added)

    def clear(self) -> None:
        """Drops those that were added."""
        self._added, self._trained = [], None

    def empty(self) -> bool:
        """Whether none were added."""
        return not self._added

    def isMaskSupported(self) -> bool:
        """True."""
        return True

    def clone(self, emptyTrainData: bool = False) -> "DescriptorMatcher":
        """Another with the same settings, and unless emptyTrainData the same added descriptors."""
        other = copy.copy(self)
        if emptyTrainData:
            other.clear()
        return other

    def _train_set(self, descriptors: Any) -> _TrainSet:
        if descriptors is not ...:
            return _TrainSet([_rows(descriptors)])
        self._trained = self._trained or _TrainSet(self._added)
        return self._trained

    def _is_ours(self, queries: Array, train: _TrainSet, masks: Any) -> bool:
        if len(queries) == 0 or len(train.rows) == 0:
            return True
        if queries.shape[1] != train.rows.shape[1]:
            raise ValueError(
                f"descriptors of {queries.shape[1]} and {train.rows.shape[1]} values cannot be matched"
            )
        fits = queries.shape[1] == WIDTH and max(len(queries), len(train.rows)) <= _core.MAX_FEATURES
        return fits and self._norm == _NORM_L2 and not _is_given(masks)

    def _in_opencv(
        self, call: str, queries: Array, train: _TrainSet, *arguments: Any, masks: Any, **named: Any
    ) -> Any:
        import cv2

        if len(queries) == 0 or len(train.rows) == 0:
            return ()
        dtype = np.result_type(queries, train.rows)
        matcher = cv2.BFMatcher(self._norm, self._cross_check)
        matcher.add([rows.astype(dtype, copy=False).reshape(-1, queries.shape[1]) for rows in train.images])
        if _is_given(masks):
            named["masks"] = [_opencv_structs.to_array(mask) for mask in masks]
        return getattr(matcher, call)(queries.astype(dtype, copy=False), *arguments, **named)

    def _search(self, queries: Array, train: _TrainSet, k: int) -> tuple[Array, Array]:
        """The structs of the matches, and how many each query has."""
        if len(queries) == 0 or len(train.rows) == 0:
            return np.empty(0, _opencv_structs.DMATCH), np.zeros(len(queries), int)
        matcher = kept_matcher(self._device)
        indices, distances = train.index(matcher).search(queries, k)
        found = indices >= 0
        if self._cross_check:
            back = Index(queries, matcher).search(train.rows, 1)[0]
            found &= back[indices, 0] == np.arange(len(queries))[:, None]
        counts, indices = np.count_nonzero(found, axis=1), indices[found]
        matches = np.empty(len(indices), _opencv_structs.DMATCH)
        matches["queryIdx"] = np.repeat(np.arange(len(queries)), counts)
        matches["imgIdx"] = images = np.searchsorted(train.starts, indices, "right") - 1
        matches["trainIdx"] = indices - train.starts[images]
        matches["distance"] = distances[found]
        return matches, counts


def _is_list_of_masks(value: Any) -> bool:
    """OpenCV's other form of match has them in the place of trainDescriptors."""
    return (
        isinstance(value, list | tuple)
        and len(value) > 0
        and all(one is None or np.ndim(one) == 2 for one in value)
    )


class BFMatcher(DescriptorMatcher):
    """In place of cv2.BFMatcher. With crossCheck, a query and its match must each be the other's nearest."""

    def __init__(
        self, normType: int = _NORM_L2, crossCheck: bool = False, *, device: _devices.DeviceLike = "auto"
    ) -> None:
        super().__init__(
            _checks.integer("normType", normType), _checks.switch("crossCheck", crossCheck), device
        )

    @staticmethod
    def create(
        normType: int = _NORM_L2, crossCheck: bool = False, *, device: _devices.DeviceLike = "auto"
    ) -> "BFMatcher":
        """The same as the constructor."""
        return BFMatcher(normType, crossCheck, device=device)


class FlannBasedMatcher(DescriptorMatcher):
    """In place of cv2.FlannBasedMatcher, but exact. Of its parameters only one counts: the algorithm LSH,
    which means the Hamming distance."""

    def __init__(
        self,
        indexParams: Mapping[str, Any] | None = None,
        searchParams: Mapping[str, Any] | None = None,
        *,
        device: _devices.DeviceLike = "auto",
    ) -> None:
        binary = (indexParams or {}).get("algorithm") == _FLANN_INDEX_LSH
        super().__init__(_NORM_HAMMING if binary else _NORM_L2, False, device)

    @staticmethod
    def create(*, device: _devices.DeviceLike = "auto") -> "FlannBasedMatcher":
        """The same as the constructor."""
        return FlannBasedMatcher(device=device)
