"""Arrays in and out: numpy's on the host, and any library's on a GPU through DLPack."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._frameworks import Loan, captured_stream

# numpy's, or that of the library whose image went in.
Array = Any
FromDlpack = Callable[[Any], Array]

_Result = TypeVar("_Result", bound="Result")

DEFAULT_STREAM = 1  # DLPack's number for CUDA's legacy default stream
_UNORDERED = -1
_CUDA = 2
_CUDA_MANAGED = 13
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}


def is_tensor(array: Array) -> bool:
    return type(array).__module__ == "torch"


def _refuse_capture(gpu: int, stream: int = 0) -> None:
    """Unless that stream is the captured one. The array's own library would break the capture."""
    if captured_stream(gpu) not in (0, stream):
        raise ValueError("a CUDA graph cannot capture this call, which waits for an array's values")


def _export(array: Array, gpu: int, stream: int) -> object:
    """A DLPack capsule. PyTorch's __dlpack__ takes half as long as an extraction, mostly to order two
    streams, so it is passed by where they are the same."""
    if is_tensor(array):
        torch = sys.modules["torch"]
        if (torch._C._cuda_getCurrentRawStream(gpu) or DEFAULT_STREAM) == stream:
            return torch.utils.dlpack.to_dlpack(array)
    _refuse_capture(gpu, stream)
    return array.__dlpack__(stream=stream)


def gpu_of(array: Array) -> int:
    """The index of the GPU that holds the array, or -1."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return -1
    if is_tensor(array):
        return array.get_device() if array.is_cuda else -1
    kind, index = array.__dlpack_device__()
    return int(index) if kind in (_CUDA, _CUDA_MANAGED) else -1


def device_name(gpu: int) -> int | str:
    return gpu if gpu >= 0 else "cpu"


def library_of(array: Array) -> FromDlpack | None:
    for kind in type(array).__mro__:
        module = sys.modules.get(kind.__module__.partition(".")[0])
        if hasattr(module, "from_dlpack"):
            return getattr(module, "from_dlpack", None)
    return None


def on_host(array: Array) -> Array:
    if (gpu := gpu_of(array)) < 0:
        return np.asarray(array.detach() if hasattr(array, "detach") else array)
    _refuse_capture(gpu)
    if hasattr(array, "detach"):  # PyTorch and CuPy refuse to be copied by numpy
        return array.detach().cpu().numpy()
    if hasattr(array, "get"):
        return array.get()
    return np.asarray(array) if hasattr(array, "__array__") else np.from_dlpack(array, device="cpu")


class Borrowed:
    """An array's memory, packed within its rows: its own if it is so already. `stream` waits for its
    writers."""

    __slots__ = ("_owner", "address", "dtype", "gpu", "row_bytes", "shape")

    def __init__(self, array: Array, gpu: int, stream: int, *, gaps: bool) -> None:
        self.gpu = gpu
        if gpu < 0:
            array = on_host(array)
            if array.dtype.kind not in "biuf":
                raise TypeError(f"expected an array of numbers, not of {array.dtype}")
            if not (
                array.dtype.isnative
                and array.flags.aligned
                and all(s % array.itemsize == 0 for s in array.strides)
            ):
                array = array.astype(array.dtype.newbyteorder("="), order="C")
        elif getattr(array, "requires_grad", False):
            array = array.detach()
        if not self._take(array, stream, gaps):
            self._take(
                array.contiguous() if hasattr(array, "contiguous") else array.copy(order="C"), stream, gaps
            )

    def _take(self, array: Array, stream: int, gaps: bool) -> bool:
        self._owner = _core.Borrowed(array if self.gpu < 0 else _export(array, self.gpu, stream))
        self.address, self.shape, strides, kind, bits = self._owner.layout()
        self.dtype = f"{_KINDS[kind]}{bits}" if kind in _KINDS else "bool"
        if 0 in self.shape:  # its strides mean nothing
            self.row_bytes = 0
            return True
        packed = 1
        for size, stride in zip(self.shape[:0:-1], strides[:0:-1], strict=True):
            if size > 1 and stride != packed:
                return False
            packed *= size
        pitch = strides[0] if strides and self.shape[0] > 1 else packed
        self.row_bytes = pitch * bits // 8
        return pitch == packed or (gaps and pitch > packed)


def rows(
    name: str, array: Array, dtype: str, columns: int, gpu: int, stream: int = DEFAULT_STREAM
) -> Borrowed:
    """Borrows N x `columns` packed values, for the device `gpu`."""
    source = gpu_of(array)
    borrowed = Borrowed(array, source if source == gpu else -1, stream, gaps=False)
    if borrowed.dtype != dtype:
        raise TypeError(f"{name} must be {dtype}, not {borrowed.dtype}")
    if len(borrowed.shape) != 2 or borrowed.shape[1] != columns:
        raise ValueError(f"{name} must be N x {columns}, not {tuple(borrowed.shape)}")
    return borrowed


class GpuArray:
    """Part of a result in GPU memory, for any library's from_dlpack."""

    def __init__(self, loan: Loan, address: int, shape: list[int], strides: list[int], dtype: str) -> None:
        self._loan = loan
        self._owner = loan.result
        self._view = (address, self._owner.gpu(), shape, strides, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._owner.gpu()

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: object = None,
        dl_device: object = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("cudasift hands out its arrays only where they are")
        if stream != _UNORDERED:
            self._owner.order_before(stream or DEFAULT_STREAM)
        return _core.view(self._loan, *self._view)


class Result:
    """Values that never change. A GPU may still be computing them; whatever reads them waits first.

    The exception is the result of a call inside torch.cuda.graph, or inside another capture of the worker's
    stream. Each replay writes that one again, and whatever reads it gets the values of the replay that was
    launched last. Before the first, it can only be passed to other captured calls, or be `padded`."""

    _in_graph = False
    _is_padded = False

    def __init__(self, core: "_core.Result", library: FromDlpack | None) -> None:
        self._result = core
        self._library = library if core.gpu() >= 0 else None
        self._in_graph = core.in_graph()

    def __len__(self) -> int:
        return self._result.size()

    def __repr__(self) -> str:
        size = "a CUDA graph" if self._in_graph else len(self)
        return f"<cudasift.{type(self).__name__} of {size} on device {self.device}>"

    @property
    def device(self) -> int | str:
        """The GPU's index, or "cpu"."""
        return device_name(self._result.gpu())

    def wait(self) -> None:
        """Returns once the values are computed."""
        self._result.size()

    def padded(self: _Result) -> tuple[_Result, Array]:
        """For work on the GPU that cannot wait for len(), as in a CUDA graph: the same result, whose arrays
        have every row that there is room for; and an array of one int32, the number of rows that are valid.
        The others may hold anything."""
        if self._library is None:
            raise ValueError("only a result whose arrays are on a GPU, as PyTorch's or CuPy's, can be padded")
        count = self._library(GpuArray(self._loan, self._result.size_address(), [1], [1], "int32"))
        twin = object.__new__(type(self))
        vars(twin).update({name: value for name, value in vars(self).items() if name.startswith("_")})
        twin._is_padded = True
        return twin, count

    @property
    def _loan(self) -> Loan:
        loan: Loan = vars(self).get("_lent") or vars(self).setdefault("_lent", Loan(self._result))
        return loan

    def _array(
        self,
        which: int,
        dtype: str,
        pitch: int,
        shape: tuple[int, ...] = (),
        first: int = 0,
        *,
        host: bool = False,
    ) -> Array:
        """Rows of `shape` that lie `pitch` values apart, from value `first` on. On the host they are a
        copy."""
        library = None if host else self._library
        sizes = [self._result.capacity() if self._is_padded and library else len(self), *shape]
        strides = [pitch, *[*shape[1:], 1][: len(shape)]]
        if library is None and sizes[0] == 0:
            return np.empty(sizes, dtype)
        address = self._result.addresses(library is not None)[which] + first * np.dtype(dtype).itemsize
        if library is None:
            return _core.view(self._result, address, -1, sizes, strides, dtype).copy()
        return library(GpuArray(self._loan, address, sizes, strides, dtype))
