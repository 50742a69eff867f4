"""The Parquet folders of features and of matches. docs/python.md gives the format."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .._features import Features

Folder = str | os.PathLike[str]
Row = dict[str, Any]

FORMAT = 1
_BYTES = pa.large_binary()
_MATRIX = pa.list_(pa.float64())
FEATURES = pa.schema(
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
MATCHES = pa.schema(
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


def table(rows: list[Row], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_pylist([row | {"format": FORMAT} for row in rows], schema)


def files(folder: Folder) -> list[Path]:
    return sorted(path for path in Path(folder).resolve().iterdir() if path.suffix == ".parquet")


def read(file: Path, schema: pa.Schema, columns: list[str] | None = None) -> list[Row]:
    parquet = pq.ParquetFile(file)
    if any(version > FORMAT for version in parquet.read(["format"]).to_pydict().get("format", [])):
        raise ValueError(f"{file} was written by a later version of cudasift")
    if not set(schema.names) <= set(parquet.schema_arrow.names):
        raise ValueError(f"{file} does not hold cudasift's {'features' if schema is FEATURES else 'matches'}")
    rows: list[Row] = parquet.read(columns).to_pylist()
    return rows


def photos(folder: Folder) -> Iterator[tuple[str, str | None, Path]]:
    """The name of each photo, why it could not be used, and the file with its features."""
    for file in files(folder):
        yield from ((row["name"], row["error"], file) for row in read(file, FEATURES, ["name", "error"]))


def features_in(file: Path) -> Iterator[tuple[str, Features]]:
    for row in read(file, FEATURES):
        if row["error"] is None:
            features = Features.__new__(Features)
            features._fill(
                np.frombuffer(row["keypoints"], "<f4").reshape(-1, 10),
                np.frombuffer(row["descriptors"], np.uint8).reshape(-1, 128),
            )
            yield row["name"], features


def read_features(features: Folder) -> Iterator[tuple[str, Features]]:
    """The name and the features of each photo that extract_images could use."""
    for file in files(features):
        yield from features_in(file)
