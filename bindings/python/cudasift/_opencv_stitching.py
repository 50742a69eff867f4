"""The features that cv2.detail's matchers and estimators take. Its own functions refuse a Python finder."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._opencv_sift import SIFT, each
from ._opencv_structs import to_array

if TYPE_CHECKING:
    import cv2

_kept = functools.lru_cache(maxsize=2)(SIFT.create)


def computeImageFeatures2(featuresFinder: Any, image: Any, mask: Any = None) -> "cv2.detail.ImageFeatures":
    """As cv2.detail's. The finder is our SIFT; or OpenCV's, which only lends its settings to ours; or any
    other of OpenCV's, which does the work itself."""
    import cv2

    finder, image = featuresFinder, to_array(image)
    if type(finder).__name__ == "SIFT" and not isinstance(finder, SIFT):
        finder = _kept(
            finder.getNFeatures(),
            finder.getNOctaveLayers(),
            finder.getContrastThreshold(),
            finder.getEdgeThreshold(),
            finder.getSigma(),
            finder.descriptorType(),
        )
    keypoints, descriptors = finder.detectAndCompute(image, to_array(mask))
    if descriptors is None:
        dtype = np.uint8 if finder.descriptorType() == cv2.CV_8U else np.float32
        descriptors = np.empty((0, finder.descriptorSize()), dtype)
    features = cv2.detail.ImageFeatures()
    features.img_idx = 0
    features.img_size = (image.shape[1], image.shape[0])
    features.keypoints = keypoints
    features.descriptors = cv2.UMat(descriptors)
    return features


def computeImageFeatures(
    featuresFinder: Any, images: Sequence[Any], masks: Sequence[Any] | None = None
) -> tuple["cv2.detail.ImageFeatures", ...]:
    """The same for a list of images."""
    return tuple(computeImageFeatures2(featuresFinder, *one) for one in each(images, "masks", masks))
