"""From the Parquet folders to a COLMAP database, through pycolmap."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import Array
from .._features import Features
from . import _store
from ._store import Folder

_TO_OURS = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])  # from COLMAP's pixels


def _keypoints(features: Features) -> Array:
    cosine, sine = np.cos(features.angle), np.sin(features.angle)
    turn = np.stack([cosine, -sine, sine, cosine], axis=1).reshape(-1, 2, 2)
    axes = features.scale[:, None, None] * features.shape @ turn
    return np.hstack([features.xy + 0.5, axes.reshape(-1, 4)])


def _write_pair(database: Any, a: int, b: int, row: _store.Row) -> None:
    import pycolmap

    kinds = pycolmap.TwoViewGeometryConfiguration
    pairs = np.frombuffer(row["pairs"], "<u4").reshape(-1, 2)
    geometry = pycolmap.TwoViewGeometry(inlier_matches=pairs[np.frombuffer(row["inliers"], bool)])
    if row["fundamental"] is not None:
        geometry.F = _TO_OURS.T @ np.reshape(row["fundamental"], (3, 3)) @ _TO_OURS
        geometry.config = kinds.UNCALIBRATED
    if row["homography"] is not None:
        geometry.H = np.linalg.inv(_TO_OURS) @ np.reshape(row["homography"], (3, 3)) @ _TO_OURS
    if row["planar"]:
        geometry.config = kinds.PLANAR_OR_PANORAMIC
    database.write_matches(a, b, pairs)
    database.write_two_view_geometry(a, b, geometry)


def to_colmap(
    image_dir: Folder, features: Folder, matches: Folder, database: Folder, *, single_camera: bool = False
) -> None:
    """Writes a new COLMAP database through pycolmap, which takes the cameras from the photos' EXIF."""
    import pycolmap

    target = Path(database)
    if target.exists():
        raise FileExistsError(f"{target} exists")
    names = sorted(name for name, error, _ in _store.photos(features) if error is None)
    if not names:
        raise ValueError(f"{features} holds no features")

    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        partial = Path(scratch) / "database.db"
        pycolmap.Database.open(partial).close()
        mode = pycolmap.CameraMode.SINGLE if single_camera else pycolmap.CameraMode.AUTO
        pycolmap.import_images(partial, image_dir, mode, names)
        with pycolmap.Database.open(partial) as opened:
            ids = {image.name: image.image_id for image in opened.read_all_images()}
            if missing := set(names) - ids.keys():
                raise ValueError(f"COLMAP cannot read {min(missing)}, or its size does not fit its camera")
            for name, found in _store.read_features(features):
                opened.write_keypoints(ids[name], _keypoints(found))
                opened.write_descriptors(
                    ids[name],
                    pycolmap.FeatureDescriptors(pycolmap.FeatureExtractorType.SIFT, found.descriptors),
                )
            for file in _store.files(matches):
                for row in _store.read(file, _store.MATCHES):
                    _write_pair(opened, ids[row["a"]], ids[row["b"]], row)
        partial.rename(target)
