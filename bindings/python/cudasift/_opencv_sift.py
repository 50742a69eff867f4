"""cv2.SIFT's interface over the preset "standard"."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _checks, _core, _devices, _opencv_structs
from ._arrays import Array
from ._extractor import Extractor
from ._features import Features, wrap
from ._image import Image
from ._opencv_structs import is_umat, to_array
from ._options import Options

if TYPE_CHECKING:
    import cv2

Keypoints = tuple["cv2.KeyPoint", ...]

_CV_8U = 0
_CV_32F = 5
_NORM_L2 = 4
_LAYERS = 3  # the scales an octave that the library searches
_FIRST_BUDGET = 1 << 14  # a larger nfeatures takes memory only once an image fills this
_NO_EDGE_TEST = 1e30


@dataclasses.dataclass(frozen=True)
class _Settings:
    """OpenCV's arguments, as they were given."""

    nfeatures: int
    nOctaveLayers: int
    contrastThreshold: float
    edgeThreshold: float
    sigma: float

    def limit(self) -> int:
        nfeatures = _checks.integer("nfeatures", self.nfeatures, -(2**63), 2**63)
        return min(nfeatures, _core.MAX_FEATURES) if nfeatures > 0 else _core.MAX_FEATURES

    def options(self) -> Options:
        """The nearest that the library has."""
        layers = _checks.integer("nOctaveLayers", self.nOctaveLayers, 1, 255)
        contrast = _checks.number("contrastThreshold", self.contrastThreshold)
        edge = _checks.number("edgeThreshold", self.edgeThreshold)
        sigma = _checks.number("sigma", self.sigma)
        if not 0 < sigma < math.inf:
            raise ValueError(f"sigma must be positive, not {sigma}")
        return Options.preset(
            "standard",
            max_features=min(self.limit(), _FIRST_BUDGET),
            base_sigma=min(max(sigma, 1), 1.6),
            # OpenCV's finest scale is half a layer above sigma, in the doubled image.
            min_scale=sigma / 2 * 2 ** (0.5 / layers) if sigma > 1.6 else 0,
            # OpenCV divides the threshold by its layers, as a difference of Gaussians shrinks with their
            # spacing. So it selects the same blobs with any number of layers.
            threshold=255 * max(contrast, 0) / _LAYERS,
            # Its test, trace^2 r < (r + 1)^2 det, is the same for 1 / r, and passes all for r <= 0.
            edge_ratio=_NO_EDGE_TEST if edge <= 0 else min(max(edge, 1 / edge), _NO_EDGE_TEST),
        )


def _image(image: Any, mask: Any) -> Image:
    image, mask = to_array(image), to_array(mask)
    if not str(getattr(image, "dtype", None)).endswith("uint8"):
        found = "None: was it read?" if image is None else getattr(image, "dtype", type(image).__name__)
        raise TypeError(f"the image must be an array of uint8, as for OpenCV, not {found}")
    if mask is not None and not hasattr(mask, "shape"):
        mask = np.asarray(mask)
    if mask is None or 0 in mask.shape:
        return Image(image, channels="bgr")
    if mask.shape[2:] == (1,):
        mask = mask[..., 0]
    if mask.ndim == 2 and image.ndim >= 2 and all(np.greater_equal(mask.shape, image.shape[:2])):
        mask = mask[: image.shape[0], : image.shape[1]]  # OpenCV reads the corner of a larger one
    return Image(image, mask=mask, channels="bgr")


def each(images: Sequence[Any], name: str, values: Sequence[Any] | None) -> list[tuple[Any, Any]]:
    if values is None or len(values) == 0:
        return [(image, None) for image in images]
    if len(values) != len(images):
        raise ValueError(f"there are {len(images)} images, but {name} for {len(values)}")
    return list(zip(images, values, strict=True))


def _like(image: Any, descriptors: Array | None) -> Any:
    """OpenCV answers a UMat with a UMat."""
    if not is_umat(image):
        return descriptors
    return type(image)() if descriptors is None else type(image)(descriptors)


@functools.cache
def _opencv_gives_none(call: str) -> bool:
    """Whether the installed OpenCV has None for the descriptors of no keypoints, as 4 has, or 0 rows."""
    import cv2

    # Through cv2.Feature2D, since a script may have put our SIFT in the place of cv2's.
    theirs: Any = next(kind for kind in cv2.Feature2D.__subclasses__() if kind.__name__ == "SIFT")
    blank = np.zeros((16, 16), np.uint8)
    return getattr(theirs.create(), call)(blank, [] if call == "compute" else None)[1] is None


class SIFT:
    """The preset "standard" behind the methods of cv2.SIFT. SIFT_create or SIFT.create makes one."""

    def __init__(
        self, settings: _Settings, descriptor_type: int, shift: float, device: _devices.DeviceLike
    ) -> None:
        self._device = _devices.pinned(device)
        self._kept = self._device, Extractor(settings.options(), device=device)
        self._settings = settings
        self._descriptor_type = descriptor_type
        self._shift = shift

    @staticmethod
    def create(
        nfeatures: int | None = 0,
        nOctaveLayers: int | None = 3,
        contrastThreshold: float | None = 0.04,
        edgeThreshold: float | None = 10,
        sigma: float | None = 1.6,
        descriptorType: Any = _CV_32F,
        enable_precise_upscale: bool | None = None,
        *,
        device: _devices.DeviceLike = "auto",
    ) -> "SIFT":
        """Takes OpenCV's arguments, of which None is the default. Two get the nearest that the library has:

        nOctaveLayers: three scales an octave are searched whatever it is. contrastThreshold keeps its
            meaning, and the keypoints' response and octave are in OpenCV's terms for the number given.
        sigma: under 1 it is 1. Over 1.6 the blur stays 1.6, and the scales too fine for OpenCV are left out.

        An nfeatures, contrastThreshold or edgeThreshold of 0 or less keeps all.

        Positions are as with OpenCV's enable_precise_upscale. Where that is given as False, they get OpenCV's
        quarter of a pixel added.
        """
        if isinstance(descriptorType, bool):  # OpenCV's other form has the switch in this place
            descriptorType, enable_precise_upscale = _CV_32F, descriptorType
        if descriptorType not in (_CV_8U, _CV_32F):
            raise ValueError(f"descriptorType must be cv2.CV_32F or cv2.CV_8U, not {descriptorType}")
        settings = _Settings(
            0 if nfeatures is None else nfeatures,
            3 if nOctaveLayers is None else nOctaveLayers,
            0.04 if contrastThreshold is None else contrastThreshold,
            10 if edgeThreshold is None else edgeThreshold,
            1.6 if sigma is None else sigma,
        )
        precise = enable_precise_upscale is None or enable_precise_upscale
        return SIFT(settings, descriptorType, 0 if precise else 0.25, device)

    def detect(self, image: Array, mask: Array | None = None) -> Any:
        """The keypoints of an 8-bit grey, BGR or BGRA image, strongest first; or those of each of a list."""
        if isinstance(image, list | tuple):
            return tuple(self.detect(*one) for one in each(image, "masks", mask))
        return self._keypoints(self._extract(_image(image, mask)))

    def detectAndCompute(
        self,
        image: Array,
        mask: Array | None = None,
        descriptors: Array | None = None,
        useProvidedKeypoints: bool = False,
    ) -> tuple[Keypoints, Array]:
        """The keypoints and their N x 128 descriptors, which without any keypoint are None or 0 x 128, as
        from the installed OpenCV. For a list of images, a tuple of each."""
        if useProvidedKeypoints:
            raise ValueError("useProvidedKeypoints has no keypoints to use here: call compute")
        if isinstance(image, list | tuple):
            return _unzipped([self.detectAndCompute(*one) for one in each(image, "masks", mask)])
        features = self._extract(_image(image, mask))
        return self._keypoints(features), _like(image, self._descriptors(features, "detectAndCompute"))

    def compute(
        self, image: Array, keypoints: Sequence[Any], descriptors: Array | None = None
    ) -> tuple[Keypoints, Array]:
        """The same keypoints, and their descriptors. For lists of images and keypoints, a tuple of each. A
        keypoint is sampled at the blur that suits its size, whatever its `octave`."""
        if isinstance(image, list | tuple):
            return _unzipped([self.compute(*one) for one in each(image, "keypoints", keypoints)])
        keypoints = tuple(keypoints)
        points = _opencv_structs.from_keypoints(keypoints)
        sizeless = points["size"] == 0  # OpenCV describes them with zeros
        given = Features(
            np.stack([points["x"], points["y"]], axis=1) - self._shift,
            scale=np.where(sizeless, 1, points["size"] / 2),
            angle=np.radians(points["angle"], dtype=float),
        )
        found = self._descriptors(self._extractor().describe(_image(image, None), given), "compute")
        if found is not None:
            found[sizeless] = 0
        return keypoints, _like(image, found)

    def descriptorSize(self) -> int:
        """128."""
        return 128

    def descriptorType(self) -> int:
        """cv2.CV_32F or cv2.CV_8U."""
        return self._descriptor_type

    def defaultNorm(self) -> int:
        """cv2.NORM_L2."""
        return _NORM_L2

    def getDefaultName(self) -> str:
        """OpenCV's name for SIFT."""
        return "Feature2D.SIFT"

    def empty(self) -> bool:
        """True, as OpenCV's: it holds no trained data."""
        return True

    def clear(self) -> None:
        """Does nothing, as OpenCV's."""

    def getNFeatures(self) -> int:
        """nfeatures, as it was given."""
        return int(self._settings.nfeatures)

    def setNFeatures(self, maxFeatures: int) -> None:
        """Changes nfeatures."""
        self._set(nfeatures=maxFeatures)

    def getNOctaveLayers(self) -> int:
        """nOctaveLayers, as it was given."""
        return int(self._settings.nOctaveLayers)

    def setNOctaveLayers(self, nOctaveLayers: int) -> None:
        """Changes nOctaveLayers."""
        self._set(nOctaveLayers=nOctaveLayers)

    def getContrastThreshold(self) -> float:
        """contrastThreshold, as it was given."""
        return float(self._settings.contrastThreshold)

    def setContrastThreshold(self, contrastThreshold: float) -> None:
        """Changes contrastThreshold."""
        self._set(contrastThreshold=contrastThreshold)

    def getEdgeThreshold(self) -> float:
        """edgeThreshold, as it was given."""
        return float(self._settings.edgeThreshold)

    def setEdgeThreshold(self, edgeThreshold: float) -> None:
        """Changes edgeThreshold."""
        self._set(edgeThreshold=edgeThreshold)

    def getSigma(self) -> float:
        """sigma, as it was given."""
        return float(self._settings.sigma)

    def setSigma(self, sigma: float) -> None:
        """Changes sigma."""
        self._set(sigma=sigma)

    def _set(self, **change: Any) -> None:
        settings = dataclasses.replace(self._settings, **change)
        self._extractor(settings.options())
        self._settings = settings

    def _extractor(self, options: Options | None = None) -> Extractor:
        """The last one, unless it needs other options or a fork has cut it off from its GPU."""
        (made_for, extractor), device = self._kept, _devices.pinned(self._device)
        if options is not None or device != made_for:
            extractor = Extractor(options or extractor.options, device=device)
            self._kept = device, extractor
        return extractor

    def _extract(self, image: Image) -> Features:
        extractor, limit = self._extractor(), self._settings.limit()
        while True:
            features, budget = extractor.extract(image), extractor.options.max_features
            if len(features) < budget or budget >= limit:
                return wrap(features._core, None)
            larger = dataclasses.replace(extractor.options, max_features=min(4 * budget, limit))
            extractor = self._extractor(larger)

    def _descriptors(self, features: Features, call: Literal["detectAndCompute", "compute"]) -> Array:
        if len(features) == 0 and _opencv_gives_none(call):
            return None
        dtype = np.uint8 if self._descriptor_type == _CV_8U else np.float32
        return features._rows(1, "uint8", 128).astype(dtype)

    def _keypoints(self, features: Features) -> Keypoints:
        import cv2

        layers = self._settings.nOctaveLayers
        points = np.empty(len(features), _opencv_structs.KEYPOINT)
        points["x"], points["y"] = (features.xy + self._shift).T
        points["size"] = 2 * features.scale
        points["angle"] = np.fmod(np.degrees(features.angle), 360)
        points["response"] = np.abs(features.response) / (255 * layers / _LAYERS)
        # OpenCV packs the octave, the layer and the offset from it into one number, which its compute reads.
        level = layers * np.log2(features.scale / self._settings.sigma)
        nearest = np.rint(level).astype(np.int32).clip(min=1 - layers)
        octave, layer = np.divmod(nearest - 1, layers)
        offset = np.rint((level - nearest + 0.5).clip(0, 1) * 255).astype(np.int32)
        points["octave"] = (octave & 255) | (layer + 1) << 8 | offset << 16
        points["class_id"] = -1
        return _opencv_structs.to_objects(cv2.KeyPoint, points)


def _unzipped(results: list[tuple[Keypoints, Array]]) -> tuple[Any, Any]:
    return tuple(keypoints for keypoints, _ in results), tuple(descriptors for _, descriptors in results)
