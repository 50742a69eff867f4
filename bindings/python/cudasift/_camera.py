"""Calibrated cameras."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _arrays, _checks, _core
from ._arrays import Array
from ._results import Matrix

# A Camera, a 3 x 3 matrix, pycolmap's or PoseLib's camera, or a dict with "model" and "params".
CameraLike = Any


@dataclass(frozen=True)
class Camera:
    """One of COLMAP's models, such as Camera("OPENCV_FISHEYE", [fx, fy, cx, cy, k1, k2, k3, k4]).

    The parameters are as COLMAP stores them, so the first pixel's centre is (0.5, 0.5) in them.
    `first_pixel_centre` says where it is in the points: 0 for this library's keypoints, 0.5 for COLMAP's."""

    model: str
    params: Sequence[float]
    first_pixel_centre: float = 0

    def __post_init__(self) -> None:
        if not isinstance(self.model, str):
            raise TypeError(f"a camera's model must be COLMAP's name for it, not {self.model!r}")
        object.__setattr__(self, "params", tuple(_checks.number("params", value) for value in self.params))
        core_of("camera", self)

    def bearings(self, xy: Array) -> Matrix:
        """N x 3 unit vectors for N x 2 points: x to the right, y down, z ahead. NaN where the lens shows
        nothing."""
        points = _arrays.on_host(xy).astype(float)
        if points.size > 0 and points.shape[1:] != (2,):
            raise ValueError(f"xy must be N x 2, not {points.shape}")
        core = core_of("camera", self)
        return np.array([core.bearing(x, y) or [np.nan] * 3 for x, y in points.tolist()]).reshape(-1, 3)


def core_of(name: str, camera: CameraLike) -> _core.Camera:
    if isinstance(camera, Camera):
        centre = _checks.number("first_pixel_centre", camera.first_pixel_centre)
        return _core.Camera.named(camera.model, list(camera.params), centre)
    if isinstance(camera, Mapping) and {"model", "params"} <= camera.keys():
        model = camera["model"]
        return core_of(name, Camera(model.name if hasattr(model, "name") else model, camera["params"]))
    if hasattr(camera, "model_name") and hasattr(camera, "params"):
        model = camera.model_name() if callable(camera.model_name) else camera.model_name
        return core_of(name, Camera(model, camera.params))
    matrix = _arrays.on_host(camera)
    if matrix.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a cudasift.Camera or a 3 x 3 matrix, not {type(camera).__name__}")
    if matrix.shape != (3, 3):
        raise ValueError(f"{name} must be a cudasift.Camera or a 3 x 3 matrix, not of shape {matrix.shape}")
    return _core.Camera.from_matrix(matrix.astype(float).ravel().tolist())
