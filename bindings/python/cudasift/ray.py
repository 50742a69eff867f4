"""Many photos on many machines, with Ray Data. It needs `pip install cudasift[ray]`.

    cudasift.ray.extract_images("photos", names, "features")
    cudasift.ray.match_pairs("features", pairs, "matches")
    cudasift.ray.to_colmap("photos", "features", "matches", "database.db")

Every node must see the folders under the same paths. There is an actor for each GPU of the cluster, or for
each node if it has none. Ray schedules the work and retries what a lost worker had. docs/python.md has the
format.
"""

import functools
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import pyarrow as pa
import pyarrow.parquet as pq
import ray

from ._arrays import Array
from ._extractor import Extractor, _options
from ._features import Features
from ._matcher import Geometry, Matcher
from ._options import Options, Preset

__all__ = ["extract_images", "match_pairs", "read_features", "to_colmap"]

Folder = str | os.PathLike[str]

_FORMAT = 1
_PHOTOS_A_BLOCK = 8
_PAIRS_A_BLOCK = 256
_NEIGHBOURS = 32  # pairs are ordered in squares of so many images
_BYTES = pa.large_binary()
_MATRIX = pa.list_(pa.float64())
_FEATURES = pa.schema(
    {
        "format": pa.int32(),
        "name": pa.string(),
        "error": pa.string(),
        "width": pa.int32(),
        "height": pa.int32(),
        "keypoints": _BYTES,
        "descriptors": _BYTES,
    }
)
_MATCHES = pa.schema(
    {
        "format": pa.int32(),
        "a": pa.string(),
        "b": pa.string(),
        "pairs": _BYTES,
        "inliers": _BYTES,
        "planar": pa.bool_(),
        "fundamental": _MATRIX,
        "homography": _MATRIX,
    }
)


def _run(
    actor: type, arguments: tuple[Any, ...], rows: pa.Table, block: int, out: Folder, actors: int | None
) -> None:
    folder = Path(out).resolve()
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty")
    folder.mkdir(parents=True, exist_ok=True)
    if len(rows) == 0:
        return
    if not ray.is_initialized():
        ray.init()
    gpus = int(ray.cluster_resources().get("GPU", 0))
    blocks = [rows.slice(first, block) for first in range(0, len(rows), block)]
    size = min(actors or gpus or sum(node["Alive"] for node in ray.nodes()), len(blocks))
    ray.data.from_arrow(blocks).map_batches(
        actor,
        fn_constructor_args=(0 if gpus else "cpu", *arguments),
        batch_size=block,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=size),
        num_cpus=1,
        num_gpus=1 if gpus else 0,
    ).write_parquet(str(folder))


def _rows(file: Path, columns: list[str] | None = None) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = pq.ParquetFile(file).read(columns and ["format", *columns]).to_pylist()
    if any(row["format"] > _FORMAT for row in rows):
        raise ValueError(f"{file} was written by a later version of cudasift")
    return rows


def _files(folder: Folder) -> list[Path]:
    return sorted(path for path in Path(folder).resolve().iterdir() if path.suffix == ".parquet")


def _features(row: dict[str, Any]) -> Features:
    points = np.frombuffer(row["keypoints"], "<f4").reshape(-1, 10)
    return Features(
        points[:, :2],
        np.frombuffer(row["descriptors"], np.uint8).reshape(-1, 128),
        scale=points[:, 2],
        angle=points[:, 3],
        response=points[:, 4],
        shape=points[:, 5:9],
        rank=points[:, 9],
    )


def _decode(file: Path) -> Array:
    with PIL.Image.open(file) as image:
        if image.mode.startswith(("I", "F")):
            return np.asarray(image).astype(np.float32 if image.mode == "F" else np.uint16)
        image.draft("L", image.size)  # a JPEG then skips its colours
        return np.asarray(image.convert("L"))


class _Extract:
    def __init__(self, device: int | str, folder: Path, options: Options) -> None:
        self._folder = folder
        self._extractor = Extractor(options, device=device)

    def _row(self, name: str) -> dict[str, Any]:
        try:
            pixels = _decode(self._folder / name)
            features = self._extractor.extract(pixels)
        except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
            return {"error": str(error)}
        return {
            "width": pixels.shape[1],
            "height": pixels.shape[0],
            "keypoints": features._keypoints().tobytes(),
            "descriptors": features.descriptors.tobytes(),
        }

    def __call__(self, batch: pa.Table) -> pa.Table:
        rows = [{"format": _FORMAT, "name": name} | self._row(name) for name in batch["name"].to_pylist()]
        return pa.Table.from_pylist(rows, _FEATURES)


class _Match:
    def __init__(self, device: int | str, files: dict[str, Path]) -> None:
        self._files = files
        self._matcher = Matcher(device=device)
        self._load = functools.lru_cache(maxsize=4 * _NEIGHBOURS // _PHOTOS_A_BLOCK)(self._read)

    def _read(self, file: Path) -> dict[str, Features]:
        return {
            row["name"]: _features(row).to(self._matcher.device)
            for row in _rows(file)
            if row["error"] is None
        }

    def _row(self, a: str, b: str) -> dict[str, Any]:
        def flat(geometry: Geometry) -> Any:
            return None if geometry.matrix is None else geometry.matrix.ravel().tolist()

        # COLMAP's defaults.
        matches = self._matcher.match(
            self._load(self._files[a])[a], self._load(self._files[b])[b], max_distance=0.6858
        )
        general = self._matcher.verify(matches, "fundamental", threshold=4)
        planar = self._matcher.verify(matches, "homography", threshold=4)
        best = planar if planar.inlier_count > general.inlier_count else general
        return {
            "format": _FORMAT,
            "a": a,
            "b": b,
            "pairs": matches.pairs.tobytes(),
            "inliers": best.inliers.tobytes(),
            "planar": planar.inlier_count > 0.8 * general.inlier_count,
            "fundamental": flat(general),
            "homography": flat(planar),
        }

    def __call__(self, batch: pa.Table) -> pa.Table:
        return pa.Table.from_pylist([self._row(**pair) for pair in batch.to_pylist()], _MATCHES)


def extract_images(
    image_dir: Folder,
    names: Iterable[str],
    out: Folder,
    preset: Preset | Options = "precise",
    *,
    actors: int | None = None,
    **options: Any,
) -> dict[str, str]:
    """Writes the features of the named photos under `image_dir` to the empty folder `out`, as Parquet.
    Returns the cause for each photo that could not be used. `options` change fields of Options."""
    chosen = _options(preset, options | {"descriptors": "bytes"})
    Extractor(chosen, device="cpu")  # a wrong option fails here, and not in every actor
    rows = pa.table({"name": sorted(set(names))})
    _run(_Extract, (Path(image_dir).resolve(), chosen), rows, _PHOTOS_A_BLOCK, out, actors)
    return {
        row["name"]: row["error"]
        for file in _files(out)
        for row in _rows(file, ["name", "error"])
        if row["error"] is not None
    }


def match_pairs(
    features: Folder, pairs: Iterable[tuple[str, str]], out: Folder, *, actors: int | None = None
) -> None:
    """Matches and verifies pairs of names, each once, and writes them to the empty folder `out`. A pair with
    a photo that could not be used is left out."""
    errors, files = {}, {}
    for file in _files(features):
        for row in _rows(file, ["name", "error"]):
            errors[row["name"]], files[row["name"]] = row["error"], file
    wanted = {(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}
    if unknown := {name for pair in wanted for name in pair} - files.keys():
        raise ValueError(f"{features} holds no features of {min(unknown)}")
    square = {name: place // _NEIGHBOURS for place, name in enumerate(sorted(files))}
    ordered = sorted(
        (square[a], square[b], a, b) for a, b in wanted if errors[a] is None and errors[b] is None
    )
    rows = pa.table({"a": [pair[2] for pair in ordered], "b": [pair[3] for pair in ordered]})
    _run(_Match, (files,), rows, _PAIRS_A_BLOCK, out, actors)


def read_features(features: Folder) -> Iterator[tuple[str, Features]]:
    """The name and the features of each photo that extract_images could use."""
    for file in _files(features):
        yield from ((row["name"], _features(row)) for row in _rows(file) if row["error"] is None)


def _colmap_keypoints(features: Features) -> Array:
    cosine, sine = np.cos(features.angle), np.sin(features.angle)
    turn = np.stack([cosine, -sine, sine, cosine], axis=1).reshape(-1, 2, 2)
    return np.hstack(
        [features.xy + 0.5, (features.scale[:, None, None] * features.shape @ turn).reshape(-1, 4)]
    )


def to_colmap(
    image_dir: Folder, features: Folder, matches: Folder, database: Folder, *, single_camera: bool = False
) -> None:
    """Writes a new COLMAP database through pycolmap, which takes the cameras from the photos' EXIF."""
    import pycolmap

    target = Path(database)
    if target.exists():
        raise FileExistsError(f"{target} exists")
    names = sorted(
        row["name"]
        for file in _files(features)
        for row in _rows(file, ["name", "error"])
        if row["error"] is None
    )
    if not names:
        raise ValueError(f"{features} holds no features")
    kinds = pycolmap.TwoViewGeometryConfiguration
    shift = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])  # from COLMAP's pixels to ours

    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        partial = Path(scratch) / "database.db"
        pycolmap.Database.open(partial).close()
        pycolmap.import_images(
            partial,
            image_dir,
            pycolmap.CameraMode.SINGLE if single_camera else pycolmap.CameraMode.AUTO,
            names,
        )
        with pycolmap.Database.open(partial) as opened:
            ids = {image.name: image.image_id for image in opened.read_all_images()}
            if missing := set(names) - ids.keys():
                raise ValueError(f"COLMAP cannot read {min(missing)}, or its size does not fit its camera")
            for name, found in read_features(features):
                opened.write_keypoints(ids[name], _colmap_keypoints(found))
                opened.write_descriptors(
                    ids[name],
                    pycolmap.FeatureDescriptors(pycolmap.FeatureExtractorType.SIFT, found.descriptors),
                )
            for row in (row for file in _files(matches) for row in _rows(file)):
                pairs = np.frombuffer(row["pairs"], "<u4").reshape(-1, 2)
                geometry = pycolmap.TwoViewGeometry(inlier_matches=pairs[np.frombuffer(row["inliers"], bool)])
                if row["fundamental"] is not None:
                    geometry.F = shift.T @ np.reshape(row["fundamental"], (3, 3)) @ shift
                    geometry.config = kinds.UNCALIBRATED
                if row["homography"] is not None:
                    geometry.H = np.linalg.inv(shift) @ np.reshape(row["homography"], (3, 3)) @ shift
                if row["planar"]:
                    geometry.config = kinds.PLANAR_OR_PANORAMIC
                opened.write_matches(ids[row["a"]], ids[row["b"]], pairs)
                opened.write_two_view_geometry(ids[row["a"]], ids[row["b"]], geometry)
        partial.rename(target)
