"""The work of one device: a block of names or of pairs in, a block of rows out."""

import functools
from pathlib import Path

import PIL.Image
import pyarrow as pa

from .._extractor import Extractor
from .._features import Features
from .._matcher import Matcher
from .._options import Options
from .._results import Geometry
from . import _store
from ._photo import read_photo

PHOTOS_A_BLOCK = 8
PAIRS_A_BLOCK = 256
NEIGHBOURS = 32  # pairs are ordered in squares of so many images

# COLMAP's defaults, as sift_colmap has them. The distance is that of an angle of 0.7.
_MAX_DISTANCE = 0.6858
_THRESHOLD = 4
_PLANAR_SHARE = 0.8


class ExtractActor:
    def __init__(self, device: int | str, folder: Path, options: Options, white: float) -> None:
        PIL.Image.MAX_IMAGE_PIXELS = None  # it is under an aerial frame's; read_photo has the library's
        self._folder = folder
        self._white = white
        self._extractor = Extractor(options, device=device)

    def _row(self, name: str) -> _store.Row:
        try:
            image = read_photo(self._folder / name, self._white)
            features = self._extractor.extract(image)
        except (OSError, ValueError, SyntaxError) as error:
            return {"name": name, "error": str(error)}
        return {
            "name": name,
            "width": image.pixels.shape[1],
            "height": image.pixels.shape[0],
            "keypoints": features._keypoints().tobytes(),
            "descriptors": features.descriptors.tobytes(),
        }

    def __call__(self, batch: pa.Table) -> pa.Table:
        return _store.table([self._row(name) for name in batch["name"].to_pylist()], _store.FEATURES)


def _flat(geometry: Geometry) -> list[float] | None:
    return None if geometry.matrix is None else geometry.matrix.ravel().tolist()


class MatchActor:
    def __init__(self, device: int | str, files: dict[str, Path]) -> None:
        self._files = files
        self._matcher = Matcher(device=device)
        self._load = functools.lru_cache(maxsize=4 * NEIGHBOURS // PHOTOS_A_BLOCK)(self._read)

    def _read(self, file: Path) -> dict[str, Features]:
        return {name: features.to(self._matcher.device) for name, features in _store.features_in(file)}

    def _row(self, a: str, b: str) -> _store.Row:
        first, second = (self._load(self._files[name])[name] for name in (a, b))
        matches = self._matcher.match(first, second, max_distance=_MAX_DISTANCE)
        general = self._matcher.verify(matches, "fundamental", threshold=_THRESHOLD)
        planar = self._matcher.verify(matches, "homography", threshold=_THRESHOLD)
        best = planar if planar.inlier_count > general.inlier_count else general
        return {
            "a": a,
            "b": b,
            "pairs": matches.pairs.tobytes(),
            "inliers": best.inliers.tobytes(),
            "planar": planar.inlier_count > _PLANAR_SHARE * general.inlier_count,
            "fundamental": _flat(general),
            "homography": _flat(planar),
        }

    def __call__(self, batch: pa.Table) -> pa.Table:
        return _store.table([self._row(**pair) for pair in batch.to_pylist()], _store.MATCHES)
