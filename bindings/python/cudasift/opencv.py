"""OpenCV's SIFT interface: `cudasift.opencv.SIFT_create(...)` in place of `cv2.SIFT_create(...)`.

It returns OpenCV's keypoints, so it needs the cv2 that the script has anyway.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _devices
from ._arrays import Array
from ._extractor import Extractor
from ._features import Features
from ._image import Image

if TYPE_CHECKING:
    import cv2

__all__ = ["SIFT", "SIFT_create"]

_CV_8U = 0
_CV_32F = 5
_NORM_L2 = 4
_LAYERS = 3


class SIFT:
    """The preset "standard" behind OpenCV's methods. SIFT_create makes one."""

    def __init__(self, extractor: Extractor, unlimited: bool, descriptor_type: int, shift: float) -> None:
        self._extractor = extractor
        self._unlimited = unlimited
        self._descriptor_type = descriptor_type
        self._shift = shift

    def detect(self, image: Array, mask: Array | None = None) -> tuple["cv2.KeyPoint", ...]:
        """The keypoints of an 8-bit grey, BGR or BGRA image, strongest first."""
        return self.detectAndCompute(image, mask)[0]

    def detectAndCompute(
        self,
        image: Array,
        mask: Array | None = None,
        descriptors: Array | None = None,
        useProvidedKeypoints: bool = False,
    ) -> tuple[tuple["cv2.KeyPoint", ...], Array]:
        """The keypoints and their N x 128 descriptors, which are None without any keypoint."""
        if useProvidedKeypoints:
            raise ValueError("useProvidedKeypoints has no keypoints to use here: call compute")
        while True:
            features = self._extractor.extract(_image(image, mask)).to("cpu")
            budget = self._extractor.options.max_features
            if not self._unlimited or len(features) < budget or budget == _core.MAX_FEATURES:
                return self._keypoints(features), self._descriptors(features)
            self._extractor = Extractor(
                self._extractor.options, device=self._extractor.device, max_features=4 * budget
            )

    def compute(
        self, image: Array, keypoints: Sequence["cv2.KeyPoint"], descriptors: Array | None = None
    ) -> tuple[tuple["cv2.KeyPoint", ...], Array]:
        """The same keypoints, and their descriptors."""
        rows = np.array([(*point.pt, point.size, point.angle) for point in keypoints]).reshape(-1, 4)
        given = Features(rows[:, :2] - self._shift, scale=rows[:, 2] / 2, angle=np.radians(rows[:, 3]))
        return tuple(keypoints), self._descriptors(
            self._extractor.describe(_image(image, None), given).to("cpu")
        )

    def descriptorSize(self) -> int:
        """128."""
        return 128

    def descriptorType(self) -> int:
        """cv2.CV_32F or cv2.CV_8U."""
        return self._descriptor_type

    def defaultNorm(self) -> int:
        """cv2.NORM_L2."""
        return _NORM_L2

    def _descriptors(self, features: Features) -> Array:
        dtype = np.uint8 if self._descriptor_type == _CV_8U else np.float32
        return features.descriptors.astype(dtype, copy=False) if len(features) else None

    def _keypoints(self, features: Features) -> tuple["cv2.KeyPoint", ...]:
        import cv2

        # OpenCV packs the octave, the layer and the offset from it into one number, which its compute reads.
        level = _LAYERS * np.log2(features.scale / self._extractor.options.base_sigma)
        nearest = np.rint(level).astype(int).clip(min=1 - _LAYERS)
        octave, layer = np.divmod(nearest - 1, _LAYERS)
        offset = np.rint((level - nearest + 0.5).clip(0, 1) * 255).astype(int)
        packed = (octave & 255) | (layer + 1) << 8 | offset << 16
        x, y = (features.xy + self._shift).T
        columns = (
            x,
            y,
            2 * features.scale,
            np.degrees(features.angle) % 360,
            np.abs(features.response) / 255,
            packed,
        )
        return tuple(map(cv2.KeyPoint, *(column.tolist() for column in columns)))


def _image(image: Array, mask: Array | None) -> Image:
    if not str(getattr(image, "dtype", None)).endswith("uint8"):
        raise TypeError(
            f"the image must be an array of uint8, as for OpenCV, not {getattr(image, 'dtype', image)}"
        )
    return Image(image, mask=mask, channels="bgr")


def SIFT_create(
    nfeatures: int = 0,
    nOctaveLayers: int = 3,
    contrastThreshold: float = 0.04,
    edgeThreshold: float = 10,
    sigma: float = 1.6,
    descriptorType: Any = _CV_32F,
    enable_precise_upscale: bool | None = None,
    *,
    device: _devices.DeviceLike = "auto",
) -> SIFT:
    """Takes OpenCV's arguments. nOctaveLayers must be 3, and sigma from 1 to 1.6.

    Positions are as with OpenCV's enable_precise_upscale. Where that is given as False, they get OpenCV's
    quarter of a pixel added.
    """
    if isinstance(descriptorType, bool):  # OpenCV's other form has the switch in this place
        descriptorType, enable_precise_upscale = _CV_32F, descriptorType
    if nOctaveLayers != _LAYERS:
        raise ValueError(f"nOctaveLayers must be 3, not {nOctaveLayers}")
    if not 1 <= sigma <= 1.6:
        raise ValueError(f"sigma must be from 1 to 1.6, not {sigma}")
    if descriptorType not in (_CV_8U, _CV_32F):
        raise ValueError(f"descriptorType must be cv2.CV_32F or cv2.CV_8U, not {descriptorType}")
    extractor = Extractor(
        "standard",
        device=device,
        max_features=nfeatures if nfeatures > 0 else 1 << 14,
        base_sigma=sigma,
        threshold=255 * contrastThreshold / _LAYERS,
        edge_ratio=edgeThreshold,
    )
    precise = enable_precise_upscale is None or enable_precise_upscale
    return SIFT(extractor, nfeatures <= 0, descriptorType, 0 if precise else 0.25)
