"""Finds and describes features."""

import weakref
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from . import _arrays, _batches, _checks, _core, _devices
from ._arrays import Array
from ._features import Features, wrap
from ._image import BorrowedImage, Image
from ._options import Options, Preset, changed, to_core

# The pixels of one call within a batch: a fraction of a second. Each image also has a fixed cost.
_CPU_PIXELS, _GPU_PIXELS = 1 << 20, 1 << 28
_LEAST_PIXELS = 1 << 14


def _finish(result: "_core.Result", _image: BorrowedImage) -> None:
    result.size()


class Extractor(_devices.Worker):
    """Keeps its scratch memory from call to call. The same image and options give the same bytes."""

    def __init__(
        self,
        preset: Preset | Options = "fast",
        *,
        device: _devices.DeviceLike = "auto",
        threads: int = 0,
        **options: Any,
    ) -> None:
        """`options` change fields of Options. `threads` is for the CPU; 0 is one for each core."""
        self._options = changed(preset, options)
        found = _devices.resolve(device, threads)
        self._core = _core.Extractor(to_core(self._options), found)
        super().__init__(self._core, found)

    @property
    def options(self) -> Options:
        """What it extracts with."""
        return self._options

    @property
    def scratch_bytes(self) -> int:
        """The memory that it holds on its device, without the results."""
        return self._core.scratch_bytes()

    def _borrow(self, image: Image | Array, source: int | None = None) -> BorrowedImage:
        return BorrowedImage(image, self._gpu, self._input_stream, source)

    def _extract(self, images: list[BorrowedImage], wait: bool) -> list[Features]:
        results = []
        for core, image in zip(
            self._core.extract([image.view for image in images], bool(wait)), images, strict=True
        ):
            results.append(wrap(core, image.library))
            if not wait and not results[-1]._in_graph:
                weakref.finalize(results[-1], _finish, core, image)  # the pixels must outlive the work
        return results

    def extract(self, image: Image | Array, *, wait: bool = True) -> Features:
        """The best features of an image. Without `wait` a GPU only queues the work, and the pixels must stay
        unchanged until the features are read."""
        return self._extract([self._borrow(image)], wait)[0]

    def extract_batch(self, images: Iterable[Image | Array], *, wait: bool = True) -> list[Features]:
        """The same for images of any sizes. Neighbours of one size share their launches."""
        borrowed = [self._borrow(image) for image in images]
        budget = _CPU_PIXELS if self._gpu < 0 else _GPU_PIXELS
        parts = _batches.parts(borrowed, lambda image: max(image.pixel_count, _LEAST_PIXELS), budget)
        return [features for part in parts for features in self._extract(part, wait)]

    def describe(
        self, image: Image | Array, keypoints: Features, *, frames: Literal["keep", "estimate"] = "keep"
    ) -> Features:
        """Describes the caller's keypoints, in their order. `frames` says whether their angles and shapes
        stay."""
        estimate = _checks.choice("frames", frames, ("keep", "estimate")) == 1
        borrowed = self._borrow(image)
        points = _arrays.Borrowed(
            _checks.instance("keypoints", keypoints, Features)._keypoints(), -1, 0, gaps=False
        )
        return wrap(
            self._core.describe(borrowed.view, points.address, len(keypoints), estimate), borrowed.library
        )

    def profile(self, image: Image | Array) -> dict[str, float]:
        """The microseconds of each stage, run one after another."""
        borrowed = self._borrow(image)
        return dict(self._core.profile(borrowed.view))


def extract_split(
    image: Image | Array,
    devices: Sequence[_devices.DeviceLike],
    preset: Preset | Options = "fast",
    *,
    strips: int = 0,
    max_scale: float = 16,
    driver: Literal["threads", "streams"] = "threads",
    **options: Any,
) -> Features:
    """The features of one very large image up to the sigma `max_scale`, from overlapping strips on which the
    devices take turns. There are `strips` of them, or one a device."""
    if isinstance(devices, str | int):
        raise TypeError(f"devices must be a list, such as [{devices!r}]")
    borrowed = BorrowedImage(image, -1, 0)
    found = [_devices.resolve(device) for device in devices]
    split = (
        _checks.integer("strips", strips),
        _checks.number("max_scale", max_scale),
        _checks.choice("driver", driver, ("threads", "streams")),
    )
    features = _core.extract_split(borrowed.view, found, to_core(changed(preset, options)), *split)
    return wrap(features, None)
