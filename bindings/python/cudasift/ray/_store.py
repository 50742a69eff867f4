"""The Parquet folders of features and of matches. The package's docstring gives the format."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .._arrays import Array
from .._features import Features

Folder = str | os.PathLike[str]
Row = dict[str, Any]

FORMAT = 1
_BYTES = pa.large_binary()
_NUMBERS = pa.list_(pa.float64())
FEATURES = pa.schema(
    {
        "format": pa.int32(),
        "name": pa.string(),
        "error": pa.string(),
        "width": pa.int32(),
        "height": pa.int32(),
        "keypoints": _BYTES,
        "descriptors": _BYTES,
        "frames": _BYTES,
        "focal_length": pa.float64(),
        "norm": pa.string(),
        "file_digest": pa.string(),
        "pixel_digest": pa.string(),
    }
)
MATCHES = pa.schema(
    {
        "format": pa.int32(),
        "a": pa.string(),
        "b": pa.string(),
        "pairs": _BYTES,
        "inliers": _BYTES,
        "planar": pa.bool_(),
        "fundamental": _NUMBERS,
        "homography": _NUMBERS,
        "verified": _BYTES,
        "configuration": pa.int32(),
    }
    | dict.fromkeys(["F", "E", "H", "qvec", "tvec"], _NUMBERS)
)
# These hold the values of COLMAP's database exactly. The first release's folders lack them.
_OPTIONAL = {"frames", "focal_length", "norm", "verified", "configuration", "F", "E", "H", "qvec", "tvec"}
_OPTIONAL |= {"file_digest", "pixel_digest"}  # those of 1.0 lack these

_UNCALIBRATED, _PLANAR, _PANORAMIC, _PLANAR_OR_PANORAMIC = 3, 4, 5, 6  # COLMAP's configurations
_TO_OURS = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])  # from COLMAP's pixels
_TO_COLMAPS = np.linalg.inv(_TO_OURS)


def _product(left: Array, matrix: list[float] | None, right: Array) -> list[float] | None:
    return None if matrix is None else (left @ np.reshape(matrix, (3, 3)) @ right).ravel().tolist()


def with_plain_columns(row: Row) -> Row:
    """A pair's row from COLMAP's values."""
    pairs, verified = (np.frombuffer(row[column], "<i8") for column in ("pairs", "verified"))
    return row | {
        "inliers": np.isin(pairs, verified).tobytes(),
        "planar": row["configuration"] in (_PLANAR, _PANORAMIC, _PLANAR_OR_PANORAMIC),
        "fundamental": _product(_TO_COLMAPS.T, row["F"], _TO_COLMAPS),
        "homography": _product(_TO_OURS, row["H"], _TO_COLMAPS),
    }


def with_colmaps_columns(row: Row) -> Row:
    """The other way, for a row that lacks them."""
    if "configuration" in row:
        return row
    general = 0 if row["fundamental"] is None else _UNCALIBRATED
    return row | {
        "verified": np.frombuffer(row["pairs"], "<i8")[np.frombuffer(row["inliers"], bool)].tobytes(),
        "configuration": _PLANAR_OR_PANORAMIC if row["planar"] else general,
        "F": _product(_TO_OURS.T, row["fundamental"], _TO_OURS),
        "H": _product(_TO_COLMAPS, row["homography"], _TO_OURS),
        **dict.fromkeys(["E", "qvec", "tvec"]),
    }


def write(file: Path, rows: list[Row], schema: pa.Schema) -> None:
    pq.write_table(pa.Table.from_pylist([row | {"format": FORMAT} for row in rows], schema), file)


def files(folder: Folder) -> list[Path]:
    return sorted(path for path in Path(folder).resolve().iterdir() if path.suffix == ".parquet")


def read(file: Path, schema: pa.Schema, columns: list[str] | None = None) -> list[Row]:
    parquet = pq.ParquetFile(file)
    if any(version > FORMAT for version in parquet.read(["format"]).to_pydict().get("format", [])):
        raise ValueError(f"{file} was written by a later version of cudasift")
    if not set(schema.names) - _OPTIONAL <= set(parquet.schema_arrow.names):
        raise ValueError(f"{file} does not hold cudasift's {'features' if schema is FEATURES else 'matches'}")
    rows: list[Row] = parquet.read(columns).to_pylist()
    return rows


def photos(folder: Folder) -> Iterator[tuple[str, str | None, Path]]:
    """The name of each photo, why it could not be used, and the file with its features."""
    for file in files(folder):
        yield from ((row["name"], row["error"], file) for row in read(file, FEATURES, ["name", "error"]))


def usable(file: Path) -> dict[str, Row]:
    return {row["name"]: row for row in read(file, FEATURES) if row["error"] is None}


def read_features(features: Folder) -> Iterator[tuple[str, Features]]:
    """The name and the features of each photo that extract_images could use."""
    for file in files(features):
        for name, row in usable(file).items():
            found = Features.__new__(Features)
            found._fill(
                np.frombuffer(row["keypoints"], "<f4").reshape(-1, 10),
                np.frombuffer(row["descriptors"], np.uint8).reshape(-1, 128),
            )
            yield name, found
