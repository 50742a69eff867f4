"""The CUDA state that PyTorch or CuPy keeps, if the program uses either. Neither is imported here."""

import contextlib
import sys
from collections import deque
from typing import Any

from . import _core

_MOST_RETURNED = 8
_MOST_RETURNED_ROWS = 1 << 18
_returned: deque["_core.Result"] = deque()


def _torch_cuda() -> Any:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if cuda and cuda.is_initialized() else None


def current_gpu() -> int:
    """What "cuda" without an index means in this thread."""
    if cuda := _torch_cuda():
        return int(cuda.current_device())
    if (cupy := sys.modules.get("cupy")) and _core.gpu_count() > 0:
        return int(cupy.cuda.runtime.getDevice())
    return 0


def captured_stream(gpu: int) -> int:
    """The address of this thread's current stream on that GPU, while it is captured into a graph; else 0."""
    if (
        (cuda := _torch_cuda())
        and (address := sys.modules["torch"]._C._cuda_getCurrentRawStream(gpu))
        and cuda.current_device() == gpu
        and cuda.is_current_stream_capturing()
    ):
        return int(address)
    if cupy := sys.modules.get("cupy"):
        stream = cupy.cuda.get_current_stream(gpu)
        if stream.ptr and stream.is_capturing():
            return int(stream.ptr)
    return 0


_core.follow_captures(captured_stream)


class Loan:
    """Keeps a result's GPU memory from reuse while another library has arrays in it, and until the kernels
    that were queued on those arrays have run.

    DLPack does not tell on which streams they were queued, and Tensor.record_stream ignores memory that is
    not PyTorch's. So returned results are held back, and a few share one wait for all streams."""

    __slots__ = ("result",)

    def __init__(self, result: "_core.Result") -> None:
        self.result = result

    def __del__(self) -> None:
        if sys.is_finalizing():
            return
        _returned.append(self.result)
        if len(_returned) < _MOST_RETURNED and self.result.capacity() < _MOST_RETURNED_ROWS:
            return
        taken = []  # one by one, since another thread or the garbage collector may come in between
        try:
            while True:
                taken.append(_returned.popleft())
        except IndexError:
            for result in {result.gpu(): result for result in taken}.values():
                with contextlib.suppress(RuntimeError):  # as in a forked child, where nothing runs
                    result.await_readers()
