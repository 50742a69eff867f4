"""A cached_property for results."""

import functools
from typing import TYPE_CHECKING, Any

__all__ = ["cached_property"]

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property(functools.cached_property):
        """It keeps nothing of a result that a CUDA graph writes again.

        It also lacks the lock that all objects of a class share before Python 3.12. With that, threads wait
        for each other's results, and a child that is forked meanwhile waits for ever."""

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            value = self.func(instance)
            if getattr(instance, "_in_graph", False):
                return value
            return vars(instance).setdefault(self.attrname, value)
