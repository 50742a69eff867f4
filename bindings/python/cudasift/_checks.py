"""Arguments on their way to the library, which checks their ranges. An error names the argument."""

import operator
import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


def choice(name: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)


def number(name: str, value: Any) -> float:
    if isinstance(value, str) or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def integer(name: str, value: Any, low: int = -(2**31), high: int = 2**31 - 1) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not low <= value <= high:
        raise ValueError(f"{name} is out of range: {value}")
    return operator.index(value)


def switch(name: str, value: Any) -> bool:
    if value not in (False, True):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def instance(name: str, value: T, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be cudasift.{kind.__name__}, not {type(value).__name__}")
    return value


def text(name: str, value: Any) -> str:
    """A word or a path, or several words or numbers, which commas then join."""
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if not isinstance(value, Iterable):
        raise TypeError(f"{name} must be text, a path or a list, not {value!r}")
    return ",".join(map(str, value))
