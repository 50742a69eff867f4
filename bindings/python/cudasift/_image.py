"""The input of extraction."""

import functools
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from . import _arrays, _checks, _core
from ._arrays import Array

Channels = Literal["rgb", "bgr"]

_TYPES = {"uint8": 0, "uint16": 1, "float32": 2}
_CHANNEL_COUNTS = (1, 3, 4)


@dataclass
class Image:
    """Pixels, with what cannot be told from their array. Where the defaults fit, the array alone will do.

    pixels: H x W, or H x W x 1, 3 or 4, of uint8, uint16 or floats. The channels may come first, also in a
        batch of one. That costs a copy, as do floats other than float32.
    mask: H x W of uint8 or bool. No keypoint lies where it is 0.
    channels: the order of the colours; OpenCV's is "bgr". A fourth channel is ignored.
    white: the value of full white; 0 for 255, 65535 or 1, by type.
    read_in_place: lets the GPU read pinned memory without an upload, which is faster on a Jetson.
    resized_width, resized_height: both or neither. The device first resizes the pixels and the mask to this,
        and keypoints refer to the resized image.
    black: the value of black, below white. auto_range finds both.
    """

    pixels: Array
    _: KW_ONLY
    mask: Array | None = None
    channels: Channels = "rgb"
    white: float = 0
    read_in_place: bool = False
    resized_width: int = 0
    resized_height: int = 0
    black: float = 0


def as_rows_of_pixels(pixels: Array) -> Array:
    """The array with its channels last and any floats as float32, in its library and on its device."""
    if not hasattr(pixels, "swapaxes"):
        if _arrays.gpu_of(pixels) >= 0:
            return pixels
        pixels = _arrays.on_host(pixels)
    if pixels.ndim == 4 and pixels.shape[0] == 1:
        pixels = pixels[0]
    if pixels.ndim == 3 and pixels.shape[0] in _CHANNEL_COUNTS and pixels.shape[2] not in _CHANNEL_COUNTS:
        pixels = pixels.swapaxes(0, 1).swapaxes(1, 2)
    if _is_other_float(pixels.dtype):
        pixels = pixels.float() if hasattr(pixels, "float") else pixels.astype("float32")
    return pixels


@functools.cache  # numpy takes microseconds to name a type
def _is_other_float(dtype: object) -> bool:
    return str(dtype).endswith(("float16", "float64", ">f2", ">f8"))


class BorrowedImage:
    """An image as the library reads it, for the device `gpu`. It keeps the memory alive."""

    __slots__ = ("_arrays", "gpu", "library", "may_be_flat", "pixel_count", "view")

    def __init__(self, image: Image | Array, gpu: int, stream: int, source: int | None = None) -> None:
        if not isinstance(image, Image):
            image = Image(image)
        source = _arrays.gpu_of(image.pixels) if source is None else source
        self.library = _arrays.library_of(image.pixels) if source >= 0 else None
        pixels = _arrays.Borrowed(
            as_rows_of_pixels(image.pixels), source if source == gpu else -1, stream, gaps=True
        )
        if pixels.dtype not in _TYPES:
            raise TypeError(f"the image must be uint8, uint16 or floats, not {pixels.dtype}")
        shape = pixels.shape
        if len(shape) < 2 or shape[2:] not in ([], [1], [3], [4]):
            raise ValueError(f"the image must be H x W, or H x W x 1, 3 or 4, not {tuple(shape)}")
        order = _checks.choice("channels", image.channels, ("rgb", "bgr"))
        channels = 1 + order if shape[2:] == [3] else 3 + order if shape[2:] == [4] else 0

        mask = None
        if image.mask is not None:
            mask = _arrays.Borrowed(
                image.mask, gpu if _arrays.gpu_of(image.mask) == gpu else -1, stream, gaps=True
            )
            if mask.dtype not in ("uint8", "bool"):
                raise TypeError(f"the mask must be uint8 or bool, not {mask.dtype}")
            if mask.shape != shape[:2]:
                raise ValueError(
                    f"the mask must be {shape[0]} x {shape[1]}, as the image, not {tuple(mask.shape)}"
                )
        self._arrays = (pixels, mask)
        self.view = _core.ImageView(
            pixels.address,
            shape[1],
            shape[0],
            pixels.row_bytes,
            _TYPES[pixels.dtype],
            channels,
            _checks.number("white", image.white),
            mask.address if mask else 0,
            mask.row_bytes if mask else 0,
            _checks.switch("read_in_place", image.read_in_place),
            _checks.integer("resized_width", image.resized_width),
            _checks.integer("resized_height", image.resized_height),
            _checks.number("black", image.black),
        )
        self.gpu = max(pixels.gpu, mask.gpu if mask else -1)
        self.may_be_flat = pixels.dtype != "uint8" and image.white == 0 and image.black == 0
        self.pixel_count = max(shape[0] * shape[1], int(image.resized_width) * int(image.resized_height))
