"""Where work runs: "auto", "cpu", or a GPU as 0, "0", "cuda:0" or PyTorch's device. "cuda" is the
current GPU of PyTorch or CuPy."""

from dataclasses import dataclass
from typing import Any

from . import _arrays, _checks, _core, _frameworks

DeviceLike = Any


@dataclass(frozen=True)
class DeviceInfo:
    """What a device is. The CPU's compute capability is (0, 0)."""

    name: str
    memory_bytes: int
    compute_capability: tuple[int, int]


def pinned(device: DeviceLike) -> str:
    """A name that means the same device whichever GPU is current later."""
    text = str(device)
    return str(_frameworks.current_gpu()) if text == "cuda" else text.removeprefix("cuda:")


def resolve(device: DeviceLike, threads: int = 0) -> _core.Device:
    found = _core.Device.parse(pinned(device))
    return found if found.index >= 0 else _core.Device.cpu(_checks.integer("threads", threads))


def query_device(device: DeviceLike = "auto") -> DeviceInfo:
    """The name, memory and compute capability of a device."""
    name, memory, major, minor = resolve(device).query()
    return DeviceInfo(name, memory, (major, minor))


def gpu_count() -> int:
    """How many GPUs CUDA shows; 0 without a driver."""
    return _core.gpu_count()


def why_no_gpu() -> str:
    """Why "auto" takes the CPU; empty if it takes a GPU."""
    return _core.why_no_gpu()


class Worker:
    """What Extractor and Matcher share. Calls release the GIL, and those of several threads take turns."""

    def __init__(self, core: "_core.Worker", device: _core.Device) -> None:
        self._worker = core
        self._gpu = device.index
        self._input_stream = _arrays.DEFAULT_STREAM  # its own stream waits for that

    @property
    def device(self) -> int | str:
        """The GPU's index, or "cpu"."""
        return _arrays.device_name(self._gpu)

    @property
    def stream(self) -> int:
        """The address of the CUDA stream that it works on. One that is assigned must outlive its use here."""
        return self._worker.get_stream()

    @stream.setter
    def stream(self, stream: int) -> None:
        self._worker.set_stream(_checks.integer("stream", stream, 0, 2**64 - 1))
        self._input_stream = stream or _arrays.DEFAULT_STREAM
