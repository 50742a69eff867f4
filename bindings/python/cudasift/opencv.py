"""OpenCV's interface: write `cudasift.opencv.` for `cv2.` or `cv2.detail.` before any name here.

It returns OpenCV's keypoints and matches, so it needs the cv2 that the script has anyway. Each
constructor also takes `device`. Images are arrays or UMat, and a mask may be empty or H x W x 1.
"""

from ._opencv_matchers import BFMatcher, FlannBasedMatcher
from ._opencv_sift import SIFT
from ._opencv_stitching import computeImageFeatures, computeImageFeatures2

__all__ = [
    "SIFT",
    "BFMatcher",
    "BFMatcher_create",
    "FlannBasedMatcher",
    "FlannBasedMatcher_create",
    "SIFT_create",
    "computeImageFeatures",
    "computeImageFeatures2",
]

SIFT_create = SIFT.create
BFMatcher_create = BFMatcher.create
FlannBasedMatcher_create = FlannBasedMatcher.create
