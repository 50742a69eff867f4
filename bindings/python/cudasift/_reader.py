"""Decodes image files for the collection library, as photo_reader.hpp describes."""

import contextlib
import ctypes
import io
import math
import operator
import os
from pathlib import Path
from typing import IO, Any

import numpy as np

from ._arrays import Array

try:
    import OpenImageIO
    import PIL.Image
    import PIL.JpegImagePlugin
    import simplejpeg
    import tifffile
except ImportError as error:
    raise ImportError(f"reading photos needs cudasift's extra `photos`: {error}") from error

Tags = dict[str, bytes | list[float]]

# Directory, then number. 0 is the image's own directory.
_EXIF_NAMES = {
    0: {0x10F: "Make", 0x110: "Model", 0x112: "Orientation", 42113: "GDAL_NODATA"},
    0x8769: {
        0x920A: "Exif:FocalLength",
        0xA002: "Exif:PixelXDimension",
        0xA003: "Exif:PixelYDimension",
        0xA20E: "Exif:FocalPlaneXResolution",
        0xA210: "Exif:FocalPlaneResolutionUnit",
        0xA405: "Exif:FocalLengthIn35mmFilm",
    },
    0x8825: {
        1: "GPS:LatitudeRef",
        2: "GPS:Latitude",
        3: "GPS:LongitudeRef",
        4: "GPS:Longitude",
        5: "GPS:AltitudeRef",
        6: "GPS:Altitude",
        9: "GPS:Status",
    },
}
_NAMES = [
    "tiff:Compression",
    "tiff:PhotometricInterpretation",
    "tiff:UnassociatedAlpha",
    *(name for names in _EXIF_NAMES.values() for name in names.values()),
]
_DTYPES = {"uint": "uint32", "int": "int32", "half": "float32", "float": "float32"}


def _tag(value: Any, encoding: str) -> bytes | list[float]:
    if isinstance(value, str):
        return value.encode(encoding, "replace").partition(b"\0")[0]
    return [float(number) for number in (value if isinstance(value, tuple | bytes) else [value])]


def _exif_tags(tiff: IO[bytes]) -> Tags:
    """Those of a TIFF, or of a JPEG's EXIF, which is laid out as one. OpenImageIO's TIFF reader knows no
    no-data value, and turns 0/0 into 0. Broken tags are no reason to lose a photo."""
    tags: Tags = {}
    exif = PIL.Image.Exif()
    with contextlib.suppress(Exception):
        start = tiff.read(4)
        tiff.seek(0)
        exif.bigtiff = 43 in start[2:]
        exif.load_from_fp(tiff)
        for directory, names in _EXIF_NAMES.items():
            found = exif.get_ifd(directory) if directory else exif
            tags |= {
                name: _tag(found[number], "latin-1") for number, name in names.items() if number in found
            }
    return tags


def _is_cut_off(file: Path) -> bool:
    """OpenImageIO does not notice it in a YCbCr TIFF."""
    with contextlib.suppress(ValueError), tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        return max(map(operator.add, page.dataoffsets, page.databytecounts), default=0) > file.stat().st_size
    return False


def _array_at(address: int, shape: tuple[int, ...], dtype: str) -> Array:
    memory = (ctypes.c_char * (math.prod(shape) * np.dtype(dtype).itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


class _Raster:
    """Any file that OpenImageIO opens."""

    def __init__(self, file: Path) -> None:
        settings = OpenImageIO.ImageSpec()
        settings.attribute("oiio:UnassociatedAlpha", 1)
        self._file = file
        with file.open("rb") as stream:
            is_utf8 = os.fsencode(file).decode("utf-8", "replace") == str(file)  # it takes no other name
            name = str(file) if is_utf8 else f"/dev/fd/{stream.fileno()}"
            opened = OpenImageIO.ImageInput.open(name, settings)
        if opened is None:
            raise OSError(OpenImageIO.geterror())
        self._input = opened
        spec = self._spec = self._input.spec()
        if spec.depth > 1 or spec.deep:
            raise OSError("it holds a volume")
        kind = self._input.format_name()
        self.layout = (kind, spec.width, spec.height, spec.nchannels, spec.alpha_channel, str(spec.format))
        self.tags = {
            name: _tag(value, "utf-8") for name in _NAMES if (value := spec.getattribute(name)) is not None
        }
        if kind == "tiff":
            with file.open("rb") as stream:
                self.tags |= _exif_tags(stream)

    def read_samples(self, bands: int, address: int) -> None:
        kind, width, height, _, _, stored = self.layout
        if kind == "tiff" and _is_cut_off(self._file):
            raise OSError("its data ends early")
        if kind == "tiff" and stored == "double" and self._spec.tile_width > 0:  # OpenImageIO misreads these
            with tifffile.TiffFile(self._file) as tiff:
                planes = tiff.pages.first.asarray(squeeze=False)[:, 0]
            samples = np.moveaxis(planes, 0, 2).reshape(height, width, -1)[..., :bands]
        else:
            samples = self._input.read_image(0, 0, 0, bands, "float" if stored == "half" else stored)
        if samples is None or self._input.has_error:
            raise OSError(self._input.geterror())
        _array_at(address, (height, width, bands), _DTYPES.get(stored, stored))[...] = samples

    def read_luma(self, _address: int) -> tuple[bool, list[str]]:
        return False, []


class _Jpeg:
    """OpenImageIO cannot decode luma alone, and Pillow hides libjpeg's warnings. TurboJPEG does both."""

    def __init__(self, file: Path) -> None:
        self._file = file
        with PIL.JpegImagePlugin.JpegImageFile(file) as image:
            self._mode = image.mode
            self.layout = ("jpeg", image.width, image.height, 1 if image.mode == "L" else 3, -1, "uint8")
            self.tags = _exif_tags(io.BytesIO(image.info.get("exif", b"")[6:]))

    def read_samples(self, bands: int, address: int) -> None:
        raster = _Raster(self._file)
        if raster.layout[1:3] != self.layout[1:3]:
            raise OSError("its size is ambiguous")
        raster.read_samples(bands, address)

    def read_luma(self, address: int) -> tuple[bool, list[str]]:
        data = (
            self._file.read_bytes() + b"\xff\xd9"
        )  # so that the first warning tells whether data is missing
        luma = _array_at(address, (self.layout[2], self.layout[1]), "uint8")
        has_luma = self._mode != "CMYK"
        how = {"colorspace": "GRAY", "buffer": luma} if has_luma else {"colorspace": "CMYK"}
        try:
            simplejpeg.decode_jpeg(data, **how)
            return has_luma, []
        except ValueError as error:
            warnings = [] if "subsampling" in str(error) else [str(error)]
        # TurboJPEG ends at a rare subsampling or at its first warning, which may be harmless. Pillow goes
        # on, and leaves missing blocks at mid-grey.
        with PIL.JpegImagePlugin.JpegImageFile(io.BytesIO(data)) as image:
            image.draft("L", None)
            luma[...] = np.asarray(image.convert("L") if has_luma else image.getchannel(0))
        ends_early = (luma[-1, -8:] == (128 if has_luma else 127)).all()
        return has_luma, [*warnings, "premature end of data"] if ends_early else warnings


def open_photo(file: Path) -> _Raster | _Jpeg:
    with file.open("rb") as stream:
        is_jpeg = stream.read(2) == b"\xff\xd8"
    return _Jpeg(file) if is_jpeg else _Raster(file)
