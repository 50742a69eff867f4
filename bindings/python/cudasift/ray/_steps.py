"""The job in three steps, which leave their results in Parquet folders."""

import functools
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core, _devices
from .._collection import Listener
from .._options import Options, Preset, changed, to_core
from . import _store
from ._actor import NEIGHBOURS, PAIRS_A_FILE, PHOTOS_A_FILE
from ._pool import Pool
from ._store import Folder


def _write_folder(
    method: str, blocks: Sequence[tuple[Any, ...]], flags: dict[str, Any], out: Folder, actors: int | None
) -> None:
    """Calls that method of the actors with each block's arguments, and a file of its own."""
    folder = Path(out).resolve()
    if any(folder.glob("[!.]*")):
        raise FileExistsError(f"{folder} is not empty")
    folder.mkdir(parents=True, exist_ok=True)
    if not blocks:
        return
    partial = folder / f".{uuid.uuid4()}"  # readers must not take a part for the whole
    partial.mkdir()
    try:
        with Pool(actors, flags, most=len(blocks)) as pool:
            calls = [(*block, partial / f"{number:09}.parquet") for number, block in enumerate(blocks)]
            pool.run(method, calls, depth=2 + pool.threads // len(pool) // PHOTOS_A_FILE)
        for file in _store.files(partial):
            file.rename(folder / file.name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _blocks(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[first : first + size] for first in range(0, len(items), size)]


def extract_images(
    image_dir: Folder,
    names: Iterable[str | os.PathLike[str]],
    out: Folder,
    preset: Preset | Options = "precise",
    *,
    white: float = 0,
    actors: int | None = None,
    black: float = 0,
    max_image_size: int | None = None,
    masks: Folder = "",
    **options: Any,
) -> dict[str, str]:
    """Writes the features of the named photos under `image_dir` to the empty folder `out`, as Parquet.
    Returns the cause for each photo that could not be used. `white`, `black`, `max_image_size` and `masks`
    are sift_colmap's flags, with its defaults. `options` change fields of Options."""
    chosen = changed(preset, options | {"descriptors": "bytes"})
    folder = Path(image_dir).resolve(strict=True)
    flags = {"white": white, "black": black, "max_image_size": max_image_size}
    _core.CollectionOptions(flags)  # a wrong value fails here, and not in every actor
    _core.Extractor(to_core(chosen), _devices.resolve("cpu"))
    ordered = sorted({os.fspath(name) for name in names})
    photos = _core.find_masks(folder, ordered, masks and Path(masks).resolve(), Listener(None))
    blocks = [(folder, chosen, dict(block)) for block in _blocks(list(photos.items()), PHOTOS_A_FILE)]
    _write_folder("write_features", blocks, flags, out, actors)
    return {name: error for name, error, _ in _store.photos(out) if error is not None}


def match_pairs(
    features: Folder,
    pairs: Iterable[tuple[str | os.PathLike[str], str | os.PathLike[str]]],
    out: Folder,
    *,
    actors: int | None = None,
    **options: Any,
) -> None:
    """Matches and verifies pairs of names, each once, and writes them to the empty folder `out`. A pair with
    a photo that could not be used is left out. `options` are sift_colmap's flags of matching, such as
    `ratio`. The `effort` is "fast" unless it is given as "thorough"."""
    if options.setdefault("effort", "fast") == "auto":
        raise ValueError('effort "auto" needs the whole collection: use make_colmap_database')
    _core.CollectionOptions(options)  # a wrong value fails here
    photos = list(_store.photos(features))
    files = {name: file for name, error, file in photos if error is None}
    wanted = {tuple(sorted([os.fspath(a), os.fspath(b)])) for a, b in pairs}
    if unknown := {name for pair in wanted for name in pair} - {name for name, _, _ in photos}:
        raise ValueError(f"{features} holds no features of {min(unknown)}")
    stored = {name: (place + 1, files[name]) for place, name in enumerate(sorted(files))}
    square = {name: place // NEIGHBOURS for place, name in enumerate(stored)}
    ordered = sorted((square[a], square[b], a, b) for a, b in wanted if a != b and a in files and b in files)
    blocks = [
        ({name: stored[name] for pair in block for name in pair}, block)
        for block in _blocks([pair[2:] for pair in ordered], PAIRS_A_FILE)
    ]
    _write_folder("write_matches", blocks, options, out, actors)


def _as_root_sift(row: _store.Row) -> _store.Row:
    """COLMAP's descriptors are RootSIFT, which follows from the L2 norm's."""
    if row.get("norm") != "l2":
        return row
    bins = np.frombuffer(row["descriptors"], np.uint8).reshape(-1, 128)
    roots = np.sqrt(bins / np.maximum(1, bins.sum(axis=1, keepdims=True)))
    return row | {"descriptors": np.minimum(255, np.round(512 * roots)).astype(np.uint8).tobytes()}


def _publish(partial: Path, target: Path) -> None:
    """Gives a finished database its name on the disk, unless another writer has taken that meanwhile."""
    target.touch(exist_ok=False)
    for ending in ("-wal", "-shm", "-journal"):  # SQLite would apply what a deleted database left
        Path(f"{target}{ending}").unlink(missing_ok=True)
    partial.rename(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def to_colmap(
    image_dir: Folder, features: Folder, matches: Folder, database: Folder, *, single_camera: bool = False
) -> None:
    """Writes a new COLMAP database, with the cameras that sift_colmap takes from the photos' EXIF. L2
    descriptors become RootSIFT. It refuses a photo whose size has changed, and matches that point past the
    features."""
    target = Path(database)
    if target.exists():
        raise FileExistsError(f"{target} exists")
    files = {name: file for name, error, file in _store.photos(features) if error is None}
    if not files:
        raise ValueError(f"{features} holds no features")
    usable = functools.lru_cache(maxsize=2)(_store.usable)
    counts: dict[str, int] = {}

    def photo(name: str) -> _store.Row:
        row = usable(files[name])[name]
        counts[name] = len(row["descriptors"]) // 128
        return _as_root_sift(row)

    def pair(row: _store.Row) -> _store.Row:
        indices = np.frombuffer(row["pairs"], "<i4").reshape(-1, 2)
        for name, column in zip((row["a"], row["b"]), indices.T, strict=True):
            if column.max(initial=-1) >= counts.get(name, -1):
                raise ValueError(f"the matches of {name} in {matches} were not made from {features}")
        return _store.with_colmaps_columns(row)

    rows = (row for file in _store.files(matches) for row in _store.read(file, _store.MATCHES))
    listener = Listener(None)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        partial = Path(scratch) / "database.db"
        _core.store_database(
            image_dir,
            partial,
            {"single_camera": single_camera, "device": "cpu"},
            sorted(files),
            photo,
            map(pair, rows),
            listener,
        )
        if listener.skipped:
            raise ValueError(min(listener.skipped.values()))
        _publish(partial, target)
