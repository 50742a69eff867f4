"""The output of extraction. docs/conventions.md defines the units."""

import math
import os
import zipfile
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np

from . import _arrays, _core, _devices, _files
from ._arrays import Array
from ._cached import cached_property

_KEYPOINT_FLOATS = 10
_PICKLE_VERSION = 1
_FILE_VERSION = 1
_FILE_ARRAYS = ("xy", "scale", "angle", "response", "shape", "rank", "descriptors", "float_descriptors")


class Features(_arrays.Result):
    """The keypoints of one image and their descriptors, best first. They can be indexed, saved and pickled.

    On the host each array is a copy. On a GPU it is a view, which must not be written to. A pickle loads on
    the CPU.
    """

    def __init__(
        self,
        xy: Array,
        descriptors: Array | None = None,
        *,
        scale: Array = 1,
        angle: Array = 0,
        response: Array = 0,
        shape: Array = ((1, 0), (0, 1)),
        rank: Array = 0,
        float_descriptors: Array | None = None,
        device: _devices.DeviceLike = "cpu",
    ) -> None:
        """Copies the caller's own features: N x 2 positions, and N x 128 descriptors of uint8 and of
        float32."""
        xy = _arrays.on_host(xy)
        if xy.ndim != 2 or xy.shape[1] != 2:
            raise ValueError(f"xy must be N x 2, not {xy.shape}")
        keypoints = np.empty((len(xy), _KEYPOINT_FLOATS), np.float32)
        keypoints[:, :2] = xy
        for name, values, place in (
            ("scale", scale, keypoints[:, 2]),
            ("angle", angle, keypoints[:, 3]),
            ("response", response, keypoints[:, 4]),
            ("shape", shape, keypoints[:, 5:9]),
            ("rank", rank, keypoints[:, 9]),
        ):
            given = _arrays.on_host(values)
            if given.size not in (place.size, math.prod(place.shape[1:])):
                raise ValueError(f"{name} must be given once, or for each of the {len(xy)} keypoints")
            place[:] = given.reshape(-1, *place.shape[1:])
        self._fill(keypoints, descriptors, float_descriptors, device)

    def _fill(
        self,
        keypoints: Array,
        descriptors: Array | None,
        floats: Array | None = None,
        where: _devices.DeviceLike = "cpu",
    ) -> None:
        device = _devices.resolve(where)
        parts = [_arrays.rows("keypoints", keypoints, "float32", _KEYPOINT_FLOATS, device.index)] + [
            None if values is None else _arrays.rows(name, values, dtype, 128, device.index)
            for name, values, dtype in (
                ("descriptors", descriptors, "uint8"),
                ("float_descriptors", floats, "float32"),
            )
        ]
        if any(part and part.shape[0] != len(keypoints) for part in parts):
            raise ValueError(f"there must be a descriptor for each of the {len(keypoints)} keypoints")
        addresses = [part.address if part else 0 for part in parts]
        self._adopt(_core.Features(device, len(keypoints), *addresses), None)

    def _adopt(self, core: _core.Features, library: _arrays.FromDlpack | None) -> None:
        super().__init__(core, library)
        self._core = core

    def to(self, device: _devices.DeviceLike, library: ModuleType | None = None) -> "Features":
        """These features on a device, which copies them unless they are there. Their arrays are numpy's; or
        on a GPU those of `library`, such as torch or cupy."""
        return wrap(self._core.to(_devices.resolve(device)), library.from_dlpack if library else None)

    @cached_property
    def xy(self) -> Array:
        """N x 2 float32. The first pixel's centre is (0, 0)."""
        return self._array(0, "float32", _KEYPOINT_FLOATS, (2,))

    @cached_property
    def scale(self) -> Array:
        """N float32: sigma, in pixels."""
        return self._array(0, "float32", _KEYPOINT_FLOATS, first=2)

    @cached_property
    def angle(self) -> Array:
        """N float32: radians in [0, 2 pi), clockwise on screen."""
        return self._array(0, "float32", _KEYPOINT_FLOATS, first=3)

    @cached_property
    def response(self) -> Array:
        """N float32: the difference of Gaussians, which is negative for a bright blob."""
        return self._array(0, "float32", _KEYPOINT_FLOATS, first=4)

    @cached_property
    def shape(self) -> Array:
        """N x 2 x 2 float32: the affine shapes, with determinant 1."""
        return self._array(0, "float32", _KEYPOINT_FLOATS, (2, 2), first=5)

    @cached_property
    def rank(self) -> Array:
        """N float32: what the features are ordered by."""
        return self._array(0, "float32", _KEYPOINT_FLOATS, first=9)

    @cached_property
    def descriptors(self) -> Array:
        """N x 128 uint8; None after detection alone."""
        return self._array(1, "uint8", 128, (128,)) if self._core.has_descriptors() else None

    @cached_property
    def float_descriptors(self) -> Array:
        """N x 128 float32 of unit length; None unless the options asked for them."""
        return self._array(2, "float32", 128, (128,)) if self._core.has_float_descriptors() else None

    def _keypoints(self) -> Array:
        return self._array(0, "float32", _KEYPOINT_FLOATS, (_KEYPOINT_FLOATS,), host=True)

    def __getitem__(self, index: int | slice | Array) -> "Features":
        """A copy of the features at an index, a slice, a list of indices or a mask of bools. It is on the
        same device, and its arrays are of the same library."""
        if not isinstance(index, slice):
            given = None if isinstance(index, tuple) else _arrays.on_host(index)
            if given is None or given.ndim > 1 or (given.size and given.dtype.kind not in "biu"):
                raise TypeError("features take one index: an integer, a slice, or a row of integers or bools")
            index = given.reshape(-1) if given.size else slice(0)
        columns = (
            self._rows(0, "float32", _KEYPOINT_FLOATS),
            self._rows(1, "uint8", 128) if self._core.has_descriptors() else None,
            self._rows(2, "float32", 128) if self._core.has_float_descriptors() else None,
        )
        keypoints, descriptors, floats = (None if rows is None else rows[index] for rows in columns)
        chosen = Features.__new__(Features)
        chosen._fill(keypoints, descriptors, floats, self.device)
        chosen._library = self._library
        return chosen

    def _rows(self, which: int, dtype: str, width: int) -> Array:
        """A column on the host, not copied."""
        if len(self) == 0:
            return np.empty((0, width), dtype)
        address = self._core.addresses(False)[which]
        return _core.view(self._core, address, -1, [len(self), width], [width, 1], dtype)

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Array:
        """To numpy they are one object. It would otherwise index them without end."""
        holder = np.empty((), object)
        holder[()] = self
        return holder

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .npz file under exactly this name. numpy.load finds each array in it under its name here,
        and the format's `version`. If that fails, an earlier file of the name stays as it was."""
        host = wrap(self._core, None)
        arrays = {name: values for name in _FILE_ARRAYS if (values := getattr(host, name)) is not None}
        with _files.replacing(path) as file:
            np.savez(file, version=_FILE_VERSION, **arrays)

    @staticmethod
    def load(path: str | os.PathLike[str], device: _devices.DeviceLike = "cpu") -> "Features":
        """The features that `save` wrote. A damaged file is refused, and nothing in one is unpickled."""
        with Path(path).open("rb") as file:
            try:
                features = _read(file)
            except MemoryError:
                raise
            except Exception as error:  # zipfile and numpy raise a dozen kinds for damage
                raise ValueError(f"{path} is damaged, or is no file of features: {error}") from error
        if features is None:
            raise ValueError(f"{path} was saved by a later version of cudasift")
        return features.to(device)

    def __getstate__(self) -> dict[str, Any]:
        host = wrap(self._core, None)
        return {
            "version": _PICKLE_VERSION,
            "keypoints": self._keypoints(),
            "descriptors": host.descriptors,
            "float_descriptors": host.float_descriptors,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > _PICKLE_VERSION:
            raise ValueError("these features were pickled by a later version of cudasift")
        self._fill(state["keypoints"], state["descriptors"], state["float_descriptors"])


Features.__module__ = "cudasift"  # pickles name it


def _read(file: BinaryIO) -> Features | None:
    """None for a later format."""
    # A zip's list of members has no checksum. Reading every member compares each name with its second copy,
    # and checks the contents. A damaged length hides the later entries within an earlier one.
    with zipfile.ZipFile(file) as archive:
        if member := archive.testzip():
            raise ValueError(f"its member {member} is not as it was written")
        if any(b"PK\1\2" in entry.comment + entry.extra for entry in archive.infolist()):
            raise ValueError("its list of members is cut short")
    with np.lib.npyio.NpzFile(file) as stored:
        if int(stored["version"]) > _FILE_VERSION:
            return None
        return Features(**{name: stored[name] for name in _FILE_ARRAYS if name in stored})


def wrap(core: _core.Features, library: _arrays.FromDlpack | None) -> Features:
    features = Features.__new__(Features)
    features._adopt(core, library)
    return features
