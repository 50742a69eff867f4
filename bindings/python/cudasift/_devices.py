"""Where work runs: "auto", "cpu", or a GPU as 0, "0", "cuda:0" or PyTorch's device. "cuda" is the
current GPU of PyTorch or CuPy."""

import functools
import logging
import os
from dataclasses import dataclass
from typing import Any

from . import _arrays, _checks, _core, _frameworks

DeviceLike = Any

_FORKED = 'a forked process cannot use CUDA after its parent has; start it with the method "spawn"'
_took_gpu = False
_lost_cuda = False


def _after_fork() -> None:
    global _lost_cuda
    _lost_cuda = _took_gpu


os.register_at_fork(after_in_child=_after_fork)


@dataclass(frozen=True)
class DeviceInfo:
    """What a device is. The CPU's compute capability is (0, 0)."""

    name: str
    memory_bytes: int
    compute_capability: tuple[int, int]


@functools.cache
def _say_once() -> None:
    logging.getLogger("cudasift").warning("Using the CPU: %s", _FORKED)


def pinned(device: DeviceLike) -> str:
    """A name that means the same device whichever GPU is current later. "auto" gets another name in a process
    that a fork cut off from its GPU, so what was kept under it there is not used again."""
    text = str(device)
    if text != "cpu" and _lost_cuda:
        if text != "auto":
            raise RuntimeError(f"the device {text} cannot be used: {_FORKED}")
        _say_once()
        return "cpu"
    return str(_frameworks.current_gpu()) if text == "cuda" else text.removeprefix("cuda:")


def resolve(device: DeviceLike, threads: int = 0) -> _core.Device:
    global _took_gpu
    found = _core.Device.parse(pinned(device))
    if found.index < 0:
        return _core.Device.cpu(_checks.integer("threads", threads))
    _took_gpu = True
    return found


def query_device(device: DeviceLike = "auto") -> DeviceInfo:
    """The name, memory and compute capability of a device."""
    name, memory, major, minor = resolve(device).query()
    return DeviceInfo(name, memory, (major, minor))


def gpu_count() -> int:
    """How many GPUs CUDA shows; 0 without a driver."""
    return _core.gpu_count()


def why_no_gpu() -> str:
    """Why "auto" takes the CPU; empty if it takes a GPU."""
    return _FORKED if _lost_cuda else _core.why_no_gpu()


def _address_of(stream: Any) -> int:
    if (protocol := getattr(stream, "__cuda_stream__", None)) is not None:
        stream = (protocol() if callable(protocol) else protocol)[1]
    for name in ("cuda_stream", "ptr"):  # PyTorch's and CuPy's, from before the protocol
        stream = getattr(stream, name, stream)
    if not hasattr(stream, "__index__"):
        raise TypeError(f"stream must be a CUDA stream or its address, not {stream!r}")
    return _checks.integer("stream", stream, 0, 2**64 - 1)


class Worker:
    """What Extractor and Matcher share. Calls release the GIL, and those of several threads take turns.

    While PyTorch or CuPy captures this thread's current stream into a graph, the calls go into that graph."""

    def __init__(self, core: "_core.Worker", device: _core.Device) -> None:
        self._worker = core
        self._gpu = device.index
        self._stream = _arrays.DEFAULT_STREAM  # its own stream waits for that
        self._given_stream: object = None

    @property
    def _input_stream(self) -> int:
        """The stream that must wait for the arrays of a call."""
        return (self._gpu >= 0 and _frameworks.captured_stream(self._gpu)) or self._stream

    @property
    def device(self) -> int | str:
        """The GPU's index, or "cpu"."""
        return _arrays.device_name(self._gpu)

    @property
    def stream(self) -> int:
        """The address of the CUDA stream that it works on. Assign a stream of PyTorch or CuPy, or any object
        with `__cuda_stream__`, and that is kept alive. Behind a bare address the stream must live until the
        last call on it, and until another is assigned."""
        return self._worker.get_stream()

    @stream.setter
    def stream(self, stream: Any) -> None:
        address = _address_of(stream)
        self._worker.set_stream(address)  # which still needs the stream before
        if address != self._stream or not isinstance(stream, int):  # its own address does not let it go
            self._given_stream = stream
        self._stream = address or _arrays.DEFAULT_STREAM
