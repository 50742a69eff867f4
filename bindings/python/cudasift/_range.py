"""Black and white for data that has no agreed range."""

import dataclasses
import inspect
import warnings

from . import _arrays, _core
from ._arrays import Array
from ._image import BorrowedImage, Image


def auto_range(image: Image | Array) -> Image:
    """The image, with the black and white of its darkest and brightest pixels that are no outliers: for
    thermal images, elevation, or 12 bits in 16. Masked and NaN pixels do not count. For an array on a GPU it
    waits for that array."""
    if not isinstance(image, Image):
        image = Image(image)
    gpu = _arrays.gpu_of(image.pixels)
    borrowed = BorrowedImage(image, gpu, _arrays.DEFAULT_STREAM)
    black, white = _core.auto_range(borrowed.view, gpu, _arrays.DEFAULT_STREAM)
    return dataclasses.replace(image, black=black, white=white)


def _level_of_caller() -> int:
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "cudasift":
        frame, level = frame.f_back, level + 1
    return level


class FlatnessWatch:
    """Warns where the default range leaves an image nearly flat.

    Looking at pixels on a GPU costs a copy. So those are looked at only after a call that has waited anyway,
    and has found fewer than half as many features as the last time that it looked, or as the budget."""

    def __init__(self, budget: int) -> None:
        self._fewest = budget

    def check(self, image: BorrowedImage, features: _core.Features | None, stream: int) -> None:
        """`features` are the image's, if they are computed."""
        if image.gpu >= 0:
            if features is None or 2 * features.size() >= self._fewest:
                return
            self._fewest = features.size()
        if found := _core.narrow_range(image.view, image.gpu, stream):
            warnings.warn(
                f"the image's values lie from {found[0]:g} to {found[1]:g}, which leaves it nearly flat on"
                " its type's default range, and with few features. Pass cudasift.auto_range(image), or"
                " cudasift.Image(image, black=..., white=...)",
                stacklevel=_level_of_caller(),
            )
