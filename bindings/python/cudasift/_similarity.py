"""Image retrieval without a vocabulary: which images of a collection show the same things."""

from collections.abc import Callable, Iterable

import numpy as np
import numpy.typing as npt

from . import _arrays, _checks, _core, _devices
from ._features import Features, wrap

Ranking = tuple[npt.NDArray[np.int32], npt.NDArray[np.float32]]
Progress = Callable[[float], object]


def _core_of(features: Features) -> _core.Features:
    return _checks.instance("features", features, Features)._core


def _ranking(records: bytes, count: int) -> Ranking:
    table = np.frombuffer(records, [("index", np.int32), ("score", np.float32)]).reshape(-1, count)
    return table["index"].copy(), table["score"].copy()


def signature(features: Features) -> Features:
    """The 512 features that stand for an image in a SimilarityIndex, on the CPU. They score as the whole set
    does, so they can be stored or sent in its place."""
    return wrap(_core.signature(_core_of(features)), None)


class SimilarityIndex:
    """Holds the signatures of images on a device, at 68 kB each, and compares them by brute force.

    Its calls return two numpy arrays, of indices and of scores, with `count` columns: the most similar image
    first. Where fewer have a score over 0, the indices are -1. A score depends on its two images alone.
    `progress` is called with the share of the work that is done, and must not use the index.
    """

    def __init__(
        self, images: Iterable[Features] = (), *, device: _devices.DeviceLike = "auto", threads: int = 0
    ) -> None:
        """Adds `images`. `threads` is for the CPU; 0 is one for each core."""
        found = _devices.resolve(device, threads)
        self._core = _core.SimilarityIndex(found)
        self._gpu = found.index
        self._size = 0
        for features in images:
            self.add(features)

    def __len__(self) -> int:
        return self._size

    @property
    def device(self) -> int | str:
        """The GPU's index, or "cpu"."""
        return _arrays.device_name(self._gpu)

    def add(self, features: Features) -> int:
        """Stores an image, and returns its index: 0, 1, 2, ..."""
        index = self._core.add(_core_of(features))
        self._size += 1
        return index

    def most_similar(self, count: int = 20, *, first: int = 0, progress: Progress | None = None) -> Ranking:
        """A row for each stored image from `first` on: the most similar of all the others."""
        count = _checks.integer("count", count)
        return _ranking(self._core.most_similar(count, _checks.integer("first", first), progress), count)

    def query(
        self, images: Features | Iterable[Features], count: int = 20, *, progress: Progress | None = None
    ) -> Ranking:
        """The most similar stored images: one row for one image's features, or a row for each of a list."""
        if isinstance(images, Features):
            indices, scores = self.query([images], count, progress=progress)
            return indices[0], scores[0]
        count = _checks.integer("count", count)
        return _ranking(self._core.query([_core_of(each) for each in images], count, progress), count)
