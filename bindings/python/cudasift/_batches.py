"""Long batches go to the library in parts, since Python sees Ctrl-C only between calls."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def parts(items: Iterable[T], cost: Callable[[T], int], budget: int) -> Iterator[list[T]]:
    """Runs of items that cost at most `budget` together, or single items that cost more. There is at least
    one, so that the library checks the options of an empty batch too."""
    part: list[T] = []
    spent = 0
    for item in items:
        spent += (price := cost(item))
        if part and spent > budget:
            yield part
            part, spent = [], price
        part.append(item)
    yield part
