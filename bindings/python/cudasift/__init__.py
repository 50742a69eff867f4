"""SIFT features on the GPU: extraction, matching and geometric verification.

    found = cudasift.match_images(image_a, image_b)  # found.a_xy, found.b_xy

    a = cudasift.extract(image_a)
    b = cudasift.extract(image_b)
    pairs = cudasift.match(a, b)
    H, inliers = cudasift.find_homography(a.xy[pairs[:, 0]], b.xy[pairs[:, 1]])

Results of a numpy image are numpy arrays. Those of a PyTorch or CuPy image on a GPU are that library's
arrays, and are not copied. A wrong type raises TypeError, a wrong value ValueError, too little memory
MemoryError, and a GPU that is missing or fails RuntimeError.
"""

from . import _core, hloc, opencv
from ._camera import Camera
from ._collection import CollectionSummary, make_colmap_database
from ._colmap_features import ColmapFeatures
from ._devices import DeviceInfo, gpu_count, query_device, why_no_gpu
from ._drawing import draw_matches
from ._extractor import Extractor, extract_split
from ._features import Features
from ._image import Image, auto_range
from ._image_matcher import ImageMatcher, PointMatches, match_images
from ._matcher import Matcher
from ._options import Options
from ._results import Geometry, Matches
from ._shortcuts import (
    extract,
    find_absolute_pose,
    find_affine,
    find_fundamental,
    find_homography,
    find_pose,
    find_similarity,
    match,
)
from ._similarity import SimilarityIndex, signature
from ._tracker import Tracker, Tracks

__version__ = _core.version()
__all__ = [
    "Camera",
    "CollectionSummary",
    "ColmapFeatures",
    "DeviceInfo",
    "Extractor",
    "Features",
    "Geometry",
    "Image",
    "ImageMatcher",
    "Matcher",
    "Matches",
    "Options",
    "PointMatches",
    "SimilarityIndex",
    "Tracker",
    "Tracks",
    "auto_range",
    "draw_matches",
    "extract",
    "extract_split",
    "find_absolute_pose",
    "find_affine",
    "find_fundamental",
    "find_homography",
    "find_pose",
    "find_similarity",
    "gpu_count",
    "hloc",
    "make_colmap_database",
    "match",
    "match_images",
    "opencv",
    "query_device",
    "signature",
    "why_no_gpu",
]
