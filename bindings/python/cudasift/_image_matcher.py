"""Matches hard pairs of images: by consensus, alignment, tilted views and a dense search for structure."""

import functools
import threading
from typing import Any, Literal

import numpy as np

from . import _arrays, _checks, _core, _devices
from ._arrays import Array
from ._cached import cached_property
from ._features import Features, wrap
from ._image import BorrowedImage, Image, with_mask
from ._options import Options, Preset, changed, to_core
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
        """M float32, up to 1: the aligned patches' correlation or, with "fast", the descriptors' cosine.
        The structure search's rows come last, with the correlation of their structure, from 0.2 on."""
        return self._array(2, "float32", 1)

    @cached_property
    def matrix(self) -> Matrix | None:
        """The model that all the pairs fit, as Geometry has it. None if none was asked for, or found."""
        values = self._core.matrix()
        return None if values is None else np.array(values).reshape(3, 3)

    @cached_property
    def feature_counts(self) -> tuple[int, int]:
        """How many features each image had, without its tilted views."""
        first, second = self._core.feature_counts()
        return first, second

    @cached_property
    def why_empty(self) -> str:
        """Why there are no pairs: "too few features in the first image", "in the second image" or "in both
        images", "no consensus", or "no model". It is "" if there are some."""
        return self._core.why_empty()

    def __getstate__(self) -> dict[str, Any]:
        arrays = {name: _arrays.on_host(getattr(self, name)) for name in ("a_xy", "b_xy", "scores")}
        values = {name: getattr(self, name) for name in ("matrix", "feature_counts", "why_empty")}
        return {"version": _PICKLE_VERSION, **values, **arrays}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {"feature_counts": (0, 0), "why_empty": "", **state}  # 1.0.0 stored neither
        _restore(self, state, "a_xy", "b_xy", "scores", "matrix", "feature_counts", "why_empty")


PointMatches.__module__ = "cudasift"  # pickles name it


@functools.lru_cache(maxsize=16, typed=True)  # making them takes a tenth of a fast call
def _extraction(preset: Preset | Options, **changes: Any) -> _core.Options:
    return to_core(changed(preset, changes))


class ImageMatcher(_devices.Worker):
    """match_images, and its steps but for Matcher.match_by_consensus. Keeps its scratch memory."""

    def __init__(self, *, device: _devices.DeviceLike = "auto", threads: int = 0) -> None:
        """`threads` is for the CPU; 0 is one for each core."""
        found = _devices.resolve(device, threads)
        self._core = _core.ImageMatcher(found)
        super().__init__(self._core, found)

    def _borrow(self, image: Image | Array) -> BorrowedImage:
        return BorrowedImage(image, self._gpu, self._input_stream)

    def match(
        self,
        a: Image | Array,
        b: Image | Array,
        *,
        effort: Effort = "thorough",
        max_features: int | None = None,
        preset: Preset | Options | None = None,
        mask_a: Array | None = None,
        mask_b: Array | None = None,
        model: Model | None = None,
        threshold: float = 0,
        hypotheses: int = 10000,
        min_inliers: int = 15,
        seed: int = 0,
        confidence: float = 0,
        **options: Any,
    ) -> PointMatches:
        """As match_images."""
        first, second = self._borrow(with_mask(a, mask_a)), self._borrow(with_mask(b, mask_b))
        if max_features is not None:
            options["max_features"] = _checks.integer("max_features", max_features)
        found = self._core.match(
            first.view,
            second.view,
            _checks.choice("effort", effort, ("fast", "thorough", "extreme")),
            _extraction(preset or ("fast" if effort == "fast" else "quality"), **options),
            isinstance(preset, Options) or "upscale" in options,
            -1 if model is None else model_number(model),
            ransac_options(threshold, hypotheses, min_inliers, seed, confidence),
        )
        return PointMatches(found, first.library)

    def extract_tilted(self, image: Image | Array, *, levels: int = 1, max_features: int = 8192) -> Features:
        """The image's "quality" features, and after them those of its views at 0 to 3 `levels` of tilt,
        mapped back. A point often comes several times, which defeats the ratio test: use consensus."""
        borrowed = self._borrow(image)
        found = self._core.extract_tilted(
            borrowed.view, _checks.integer("levels", levels), _checks.integer("max_features", max_features)
        )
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
    max_features: int | None = None,
    preset: Preset | Options | None = None,
    mask_a: Array | None = None,
    mask_b: Array | None = None,
    model: Model | None = None,
    threshold: float = 0,
    hypotheses: int = 10000,
    min_inliers: int = 15,
    seed: int = 0,
    confidence: float = 0,
    device: _devices.DeviceLike = "auto",
    threads: int = 0,
    **options: Any,
) -> PointMatches:
    """The points that both images show, as `a_xy` and `b_xy`. The images and masks are as for `extract`.
    An empty result says `why_empty`.

    effort: "fast" is `extract` and `match`. "thorough" matches by consensus, and aligns each match. Where
        few match, as across light, season or sensor, it also searches densely for the images' structure.
        "extreme" adds tilted views while the matches are few, and searches finer and over more scales.
    max_features: of each image; 8192 in each preset. Where few match, a much larger image gets more.
    preset, options: as for `extract`. The preset is "fast" for that effort, and else "quality". Small images
        are doubled and large ones are not, unless `upscale` or whole Options are given.
    model: keeps only the inliers of that model, which is the result's `matrix`. If none is found, there are
        no matches. Matcher.verify explains the five arguments after it. So `threshold` is in pixels, and the
        contrast threshold goes in `preset`.
    """
    gpu = _arrays.gpu_of(a.pixels if isinstance(a, Image) else a)
    return _kept.matcher(device=_near(gpu, device), threads=threads).match(
        a,
        b,
        effort=effort,
        max_features=max_features,
        preset=preset,
        mask_a=mask_a,
        mask_b=mask_b,
        model=model,
        threshold=threshold,
        hypotheses=hypotheses,
        min_inliers=min_inliers,
        seed=seed,
        confidence=confidence,
        **options,
    )
