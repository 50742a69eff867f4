"""Follows points through a video."""

import weakref
from typing import Any

from . import _arrays, _checks, _core, _devices
from ._arrays import Array
from ._cached import cached_property
from ._extractor import _finish
from ._features import Features, wrap
from ._image import BorrowedImage, Image, with_mask
from ._results import _PICKLE_VERSION, _restore


class Tracks(_arrays.Result):
    """The tracks that one frame shows, by rising id. They can be pickled."""

    def __init__(self, core: _core.Tracks, library: _arrays.FromDlpack | None) -> None:
        super().__init__(core, library)
        self._core = core

    @cached_property
    def ids(self) -> Array:
        """N int64, counted from 0. A tracker never uses one again."""
        return self._array(0, "int64", 1)

    @cached_property
    def xy(self) -> Array:
        """N x 2 float32. The first pixel's centre is (0, 0)."""
        return self._array(1, "float32", 2, (2,))

    @cached_property
    def ages(self) -> Array:
        """N int32: the frames since each track began, hidden ones included."""
        return self._array(2, "int32", 1)

    @cached_property
    def lost(self) -> bool:
        """Whether this frame ended all earlier tracks: after a cut, or because it is blank or has another
        size. Its own tracks are then all new."""
        return self._core.lost()

    def __getstate__(self) -> dict[str, Any]:
        arrays = {name: _arrays.on_host(getattr(self, name)) for name in ("ids", "xy", "ages")}
        return {"version": _PICKLE_VERSION, "lost": self.lost, **arrays}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _restore(self, state, "ids", "xy", "ages", "lost")


Tracks.__module__ = "cudasift"  # pickles name it


class Tracker(_devices.Worker):
    """Follows points from frame to frame, in memory that does not grow.

    Tracks start at corners, in the emptiest parts of the frame. Each is aligned to the patch that it began
    with, so it does not drift, and survives changes of exposure, rotation and zoom. A track that is hidden is
    missing from the results, and comes back under its id if it shows again after at most 5 frames. One that
    leaves the frame ends. Where all are in use, the youngest give way to those that come back, and the
    youngest crowded ones to a part of the frame that has none. The same frames give the same bytes.
    """

    def __init__(
        self, max_tracks: int = 2000, *, device: _devices.DeviceLike = "auto", threads: int = 0
    ) -> None:
        """`max_tracks` is for one frame, up to 131072, and also sets how far apart new tracks start.
        `threads` is for the CPU; 0 is one for each core."""
        found = _devices.resolve(device, threads)
        self._core = _core.Tracker(_checks.integer("max_tracks", max_tracks), found)
        super().__init__(self._core, found)
        self._library: _arrays.FromDlpack | None = None  # of the latest frame

    def track(self, frame: Image | Array, *, mask: Array | None = None, wait: bool = True) -> Tracks:
        """The tracks in the next frame. It and the mask are as for `extract`: the mask and holes hide tracks,
        and none starts there. Without `wait` a GPU only queues the work, and the pixels must stay unchanged
        until the tracks are read."""
        borrowed = BorrowedImage(with_mask(frame, mask), self._gpu, self._input_stream)
        core = self._core.track(borrowed.view, bool(wait))
        self._library = borrowed.library
        tracks = Tracks(core, borrowed.library)
        if not wait and not tracks._in_graph:
            weakref.finalize(tracks, _finish, core, borrowed)  # the pixels must outlive the work
        return tracks

    def describe(self) -> Features:
        """The latest frame's tracks as features, row for row, to recognise them after the view was lost. All
        have one scale, so they match those of another `describe` at any rotation, and at about the same
        distance."""
        return wrap(self._core.describe(), self._library)
