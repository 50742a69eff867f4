"""What extraction looks for. docs/algorithm.md explains each field."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal

from . import _core

Preset = Literal["fast", "quality", "precise", "standard", "classic"]

# In the order of the C++ enums.
_CHOICES = {
    "method": ("lowe", "classic"),
    "norm": ("root_sift", "l2"),
    "descriptors": ("bytes", "bytes_and_floats", "none"),
    "memory": ("split", "managed"),
}


def choose(name: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """The options of extraction. The defaults are the preset "fast"."""

    max_features: int = 8192
    method: Literal["lowe", "classic"] = "lowe"
    upscale: bool = False
    base_sigma: float = 1.2
    input_blur: float = 0
    max_octaves: int = 0
    threshold: float = 0.3
    edge_ratio: float = 40
    min_scale: float = 0
    max_scale: float = 0
    scale_power: float = 0.25
    roundness_gain: float = 2.5
    border_reach: float = 10
    spread: bool = False
    distinctive: bool = False
    upright: bool = False
    affine_shape: bool = False
    max_orientations: int = 1
    orientation_window: float = 2
    cell_width: float = 3.5
    source_blur: float = 0.6
    pool_sizes: bool = False
    norm: Literal["root_sift", "l2"] = "root_sift"
    descriptors: Literal["bytes", "bytes_and_floats", "none"] = "bytes"
    memory: Literal["split", "managed"] = "split"

    @classmethod
    def preset(cls, name: Preset, **changes: Any) -> "Options":
        """A preset, with any of its fields changed."""
        core = _core.Options(name)
        values = {field.name: getattr(core, field.name) for field in dataclasses.fields(cls)}
        for key, value in values.items():
            if key in _CHOICES:
                values[key] = _CHOICES[key][value]
            elif isinstance(value, float):
                values[key] = float(f"{value:.7g}")  # as it was written
        return cls(**(values | changes))


def to_core(options: Options) -> _core.Options:
    core = _core.Options("fast")
    for name, value in dataclasses.asdict(options).items():
        kind = type(getattr(core, name))
        try:
            setattr(
                core,
                name,
                choose(name, value, _CHOICES[name])
                if name in _CHOICES
                else bool(value)
                if kind is bool
                else value,
            )
        except TypeError:
            raise TypeError(f"{name} must be {kind.__name__} of 32 bits, not {value!r}") from None
    return core
