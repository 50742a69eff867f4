"""Reads a photo as the programs do: the stored raster, with the white that its samples suggest."""

from pathlib import Path

import numpy as np
import PIL.ExifTags
import PIL.Image

from .. import _core
from .._arrays import Array
from .._image import Image

# Pillow turns a TIFF as its tag says, whatever it is asked. These turn it back.
_Turn = PIL.Image.Transpose
_BACK = {
    2: _Turn.FLIP_LEFT_RIGHT,
    3: _Turn.ROTATE_180,
    4: _Turn.FLIP_TOP_BOTTOM,
    5: _Turn.TRANSPOSE,
    6: _Turn.ROTATE_90,
    7: _Turn.TRANSVERSE,
    8: _Turn.ROTATE_270,
}


def _decode(file: Path) -> Array:
    # From a path Pillow would map the file, with the turned width for its rows.
    with file.open("rb") as stream:
        image: PIL.Image.Image = PIL.Image.open(stream)
        if image.width * image.height > _core.MAX_PIXELS:
            raise ValueError(
                f"too large at {image.width} x {image.height}: the limit is {_core.MAX_PIXELS} pixels"
            )
        orientation = image.getexif().get(PIL.ExifTags.Base.Orientation) if image.format == "TIFF" else None
        image.draft("L", image.size)  # a JPEG then skips its colours
        if orientation in _BACK:
            image = image.transpose(_BACK[orientation])
        if image.mode.startswith("I"):  # Pillow widens a PGM of 16 bits to 32
            pixels = np.asarray(image)
            return pixels.astype(np.uint16 if 0 <= pixels.min() <= pixels.max() <= 65535 else np.float32)
        return np.asarray(image if image.mode == "F" else image.convert("L"))


def _guess_white(pixels: Array) -> float:
    if pixels.dtype == np.uint8:
        return 255
    if pixels.dtype.kind == "f":
        return float(pixels.max(initial=1, where=np.isfinite(pixels)))
    brightest = pixels.max()
    return next(white for white in (255, 1023, 4095, 16383, 65535) if brightest <= white)


def read_photo(file: Path, white: float) -> Image:
    pixels = _decode(file)
    return Image(pixels, white=white or _guess_white(pixels))
