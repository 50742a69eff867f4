"""Many photos on many machines, with Ray Data. It needs `pip install cudasift[ray]`.

    cudasift.ray.extract_images("photos", names, "features")
    cudasift.ray.match_pairs("features", pairs, "matches")
    cudasift.ray.to_colmap("photos", "features", "matches", "database.db")

Every node must see the folders under the same paths. There is an actor for each GPU of the cluster, or for
each node if it has none. Ray schedules the work and retries what a lost worker had. docs/python.md has the
format.
"""

import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import ray

from .._extractor import Extractor
from .._image import Image
from .._options import Options, Preset, changed
from . import _actors, _store
from ._colmap import to_colmap
from ._store import Folder, read_features

__all__ = ["extract_images", "match_pairs", "read_features", "to_colmap"]


def _run(
    actor: type, arguments: tuple[Any, ...], rows: pa.Table, block: int, out: Folder, actors: int | None
) -> None:
    folder = Path(out).resolve()
    if any(folder.glob("[!.]*")):
        raise FileExistsError(f"{folder} is not empty")
    folder.mkdir(parents=True, exist_ok=True)
    if len(rows) == 0:
        return
    if not ray.is_initialized():
        ray.init()
    gpus = int(ray.cluster_resources().get("GPU", 0))
    blocks = [rows.slice(first, block) for first in range(0, len(rows), block)]
    size = min(actors or gpus or sum(node["Alive"] for node in ray.nodes()), len(blocks))
    partial = folder / f".{uuid.uuid4()}"  # readers must not take a part for the whole
    try:
        ray.data.from_arrow(blocks).map_batches(
            actor,
            fn_constructor_args=(0 if gpus else "cpu", *arguments),
            batch_size=block,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=size),
            num_cpus=1,
            num_gpus=1 if gpus else 0,
        ).write_parquet(str(partial))
        for file in _store.files(partial):
            file.rename(folder / file.name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def extract_images(
    image_dir: Folder,
    names: Iterable[str | os.PathLike[str]],
    out: Folder,
    preset: Preset | Options = "precise",
    *,
    white: float = 0,
    actors: int | None = None,
    **options: Any,
) -> dict[str, str]:
    """Writes the features of the named photos under `image_dir` to the empty folder `out`, as Parquet.
    Returns the cause for each photo that could not be used. `white` is the sample value of full white, or 0
    to judge by each photo. `options` change fields of Options."""
    chosen = changed(preset, options | {"descriptors": "bytes"})
    folder = Path(image_dir).resolve(strict=True)
    # A wrong value fails here, and not for every photo.
    Extractor(chosen, device="cpu").extract(Image(np.zeros((1, 1), np.float32), white=white))
    rows = pa.table({"name": sorted({os.fspath(name) for name in names})})
    _run(_actors.ExtractActor, (folder, chosen, white), rows, _actors.PHOTOS_A_BLOCK, out, actors)
    return {name: error for name, error, _ in _store.photos(out) if error is not None}


def match_pairs(
    features: Folder,
    pairs: Iterable[tuple[str | os.PathLike[str], str | os.PathLike[str]]],
    out: Folder,
    *,
    actors: int | None = None,
) -> None:
    """Matches and verifies pairs of names, each once, and writes them to the empty folder `out`. A pair with
    a photo that could not be used is left out."""
    photos = list(_store.photos(features))
    files = {name: file for name, error, file in photos if error is None}
    wanted = {tuple(sorted([os.fspath(a), os.fspath(b)])) for a, b in pairs}
    if unknown := {name for pair in wanted for name in pair} - {name for name, _, _ in photos}:
        raise ValueError(f"{features} holds no features of {min(unknown)}")
    square = {name: place // _actors.NEIGHBOURS for place, name in enumerate(sorted(files))}
    ordered = sorted((square[a], square[b], a, b) for a, b in wanted if a != b and a in files and b in files)
    rows = pa.table({"a": [pair[2] for pair in ordered], "b": [pair[3] for pair in ordered]})
    _run(_actors.MatchActor, (files,), rows, _actors.PAIRS_A_BLOCK, out, actors)
