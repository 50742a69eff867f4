"""Matches hard pairs of images: by local affine consensus, subpixel alignment and tilted views."""

import functools
import threading
from functools import cached_property
from typing import Any, Literal

import numpy as np

from . import _arrays, _checks, _core, _devices
from ._arrays import Array
from ._features import Features, wrap
from ._image import BorrowedImage, Image
from ._range import FlatnessWatch
from ._results import _PICKLE_VERSION, Matches, Matrix, _restore, pairs_of
from ._shortcuts import _near
from ._verifier import Model, model_number, ransac_options

Effort = Literal["fast", "thorough", "extreme"]


class PointMatches(_arrays.Result):
    """Pairs of points in two images. They can be pickled."""

    def __init__(self, core: _core.PointMatches, library: _arrays.FromDlpack | None) -> None:
        super().__init__(core, library)
        self._core = core

    @cached_property
    def a_xy(self) -> Array:
        """M x 2 float32: the points in the first image."""
        return self._array(0, "float32", 2, (2,))

    @cached_property
    def b_xy(self) -> Array:
        """M x 2 float32: the same points in the second."""
        return self._array(1, "float32", 2, (2,))

    @cached_property
    def scores(self) -> Array:
        """M float32, up to 1: the aligned patches' correlation or, with "fast", the descriptors' cosine."""
        return self._array(2, "float32", 1)

    @cached_property
    def matrix(self) -> Matrix | None:
        """The model that all the pairs fit, as Geometry has it. None if none was asked for, or found."""
        values = self._core.matrix()
        return None if values is None else np.array(values).reshape(3, 3)

    def __getstate__(self) -> dict[str, Any]:
        arrays = {name: _arrays.on_host(getattr(self, name)) for name in ("a_xy", "b_xy", "scores")}
        return {"version": _PICKLE_VERSION, "matrix": self.matrix, **arrays}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _restore(self, state, "a_xy", "b_xy", "scores", "matrix")


PointMatches.__module__ = "cudasift"  # pickles name it


class ImageMatcher(_devices.Worker):
    """match_images, and its steps but for Matcher.match_by_consensus. Keeps its scratch memory."""

    def __init__(self, *, device: _devices.DeviceLike = "auto", threads: int = 0) -> None:
        """`threads` is for the CPU; 0 is one for each core."""
        found = _devices.resolve(device, threads)
        self._core = _core.ImageMatcher(found)
        self._flatness = FlatnessWatch(0)
        super().__init__(self._core, found)

    def _borrow(self, image: Image | Array) -> BorrowedImage:
        return BorrowedImage(image, self._gpu, self._input_stream)

    def _warn_if_flat(self, *images: BorrowedImage) -> None:
        for image in images:
            if image.may_be_flat:
                self._flatness.check(image, None, self._input_stream)

    def match(
        self,
        a: Image | Array,
        b: Image | Array,
        *,
        effort: Effort = "thorough",
        max_features: int = 8192,
        model: Model | None = None,
        threshold: float = 0,
        hypotheses: int = 10000,
        min_inliers: int = 15,
        seed: int = 0,
    ) -> PointMatches:
        """As match_images."""
        first, second = self._borrow(a), self._borrow(b)
        found = self._core.match(
            first.view,
            second.view,
            _checks.choice("effort", effort, ("fast", "thorough", "extreme")),
            _checks.integer("max_features", max_features),
            -1 if model is None else model_number(model),
            ransac_options(threshold, hypotheses, min_inliers, seed),
        )
        self._warn_if_flat(first, second)
        return PointMatches(found, first.library)

    def extract_tilted(self, image: Image | Array, *, levels: int = 1, max_features: int = 8192) -> Features:
        """The image's "quality" features, and after them those of its views at 0 to 3 `levels` of tilt,
        mapped back. A point often comes several times, which defeats the ratio test: use consensus."""
        borrowed = self._borrow(image)
        found = self._core.extract_tilted(
            borrowed.view, _checks.integer("levels", levels), _checks.integer("max_features", max_features)
        )
        self._warn_if_flat(borrowed)
        return wrap(found, borrowed.library)

    def align(
        self,
        image_a: Image | Array,
        image_b: Image | Array,
        a: Features,
        b: Features,
        matches: Matches | Array,
    ) -> PointMatches:
        """The points of all the matches, in their order. Each one in `image_b` has moved to where its patch
        best fits its partner's. One that cannot is as it was, with a score of 0. Trust scores over 0.8."""
        pairs = pairs_of(matches, _checks.instance("a", a, Features), _checks.instance("b", b, Features))
        in_a, in_b = (
            _arrays.Borrowed(side._keypoints()[rows], -1, 0, gaps=False)
            for side, rows in zip((a, b), pairs.T, strict=True)
        )
        first, second = self._borrow(image_a), self._borrow(image_b)
        found = self._core.align(first.view, second.view, in_a.address, in_b.address, len(pairs))
        return PointMatches(found, first.library)


class _Kept(threading.local):
    def __init__(self) -> None:
        self.matcher = functools.lru_cache(maxsize=4)(ImageMatcher)


_kept = _Kept()


def match_images(
    a: Image | Array,
    b: Image | Array,
    effort: Effort = "thorough",
    *,
    max_features: int = 8192,
    model: Model | None = None,
    threshold: float = 0,
    hypotheses: int = 10000,
    min_inliers: int = 15,
    seed: int = 0,
    device: _devices.DeviceLike = "auto",
) -> PointMatches:
    """The points that both images show, as `a_xy` and `b_xy`. The images are as for `extract`, and small ones
    are doubled first.

    effort: "fast" is `extract` and `match`. "thorough" matches by consensus, and aligns each match.
        "extreme" adds tilted views, and stronger ones while the matches are few.
    model: keeps only the inliers of that model, which is the result's `matrix`. If none is found, there are
        no matches. Matcher.verify explains the arguments after it.
    """
    gpu = _arrays.gpu_of(a.pixels if isinstance(a, Image) else a)
    return _kept.matcher(device=_near(gpu, device)).match(
        a,
        b,
        effort=effort,
        max_features=max_features,
        model=model,
        threshold=threshold,
        hypotheses=hypotheses,
        min_inliers=min_inliers,
        seed=seed,
    )
