"""The work of one device. Each actor is a shell around a piece of the collection library."""

import functools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .. import _core, _devices
from .._options import Options, to_core
from . import _store

PHOTOS_A_FILE = 8
PAIRS_A_FILE = 256
NEIGHBOURS = 32  # pairs are ordered in squares of so many images


class DatabaseActor:
    def __init__(self, device: int | str, threads: int) -> None:
        self._worker = _core.RemoteWorker(_devices.resolve(device, threads))

    def serve(self, request: bytes) -> bytes:
        return self._worker.serve(request)


class ExtractActor:
    def __init__(
        self, device: int | str, threads: int, folder: Path, options: Options, flags: dict[str, Any]
    ) -> None:
        self._folder = folder
        self._extractor = _core.PhotoExtractor(to_core(options), _devices.resolve(device, threads), flags)
        self._norm = options.norm
        self._decoders = ThreadPoolExecutor(threads)

    def _row(self, name: str, mask: str) -> _store.Row:
        try:
            return self._extractor.extract(self._folder / name, mask) | {"name": name, "norm": self._norm}
        except OSError as error:
            return {"name": name, "error": str(error)}

    def write(self, masks: dict[str, str], file: Path) -> None:
        _store.write(file, list(self._decoders.map(self._row, masks, masks.values())), _store.FEATURES)


class MatchActor:
    def __init__(
        self, device: int | str, threads: int, files: dict[str, Path], flags: dict[str, Any]
    ) -> None:
        self._files = files
        self._ids = {name: place + 1 for place, name in enumerate(sorted(files))}
        self._matcher = _core.PairMatcher(_devices.resolve(device, threads), flags)
        self._load = functools.lru_cache(maxsize=4 * NEIGHBOURS // PHOTOS_A_FILE)(self._read)

    def _read(self, file: Path) -> dict[str, _core.PhotoView]:
        return {name: self._matcher.load(row, self._ids[name]) for name, row in _store.usable(file).items()}

    def write(self, pairs: list[tuple[str, str]], file: Path) -> None:
        views = {
            name: self._load(self._files[name])[name]
            for name in sorted({name for pair in pairs for name in pair})
        }
        found = self._matcher.match([(views[a], views[b]) for a, b in pairs])
        rows = [
            _store.with_plain_columns(row) | {"a": a, "b": b}
            for (a, b), row in zip(pairs, found, strict=True)
        ]
        _store.write(file, rows, _store.MATCHES)
