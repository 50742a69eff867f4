"""What extraction looks for. docs/algorithm.md explains each field."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, get_args

from . import _checks, _core

Preset = Literal["fast", "quality", "precise", "standard", "classic"]

# In the order of the C++ enums.
_CHOICES = {
    "method": ("lowe", "classic"),
    "norm": ("root_sift", "l2"),
    "descriptors": ("bytes", "bytes_and_floats", "none"),
    "memory": ("split", "managed"),
}
_CHECKS: dict[type, Callable[[str, Any], object]] = {
    bool: _checks.switch,
    int: _checks.integer,
    float: _checks.number,
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """The options of extraction. The defaults are the preset "fast". C++'s Options has the same fields, and
    gives their ranges. Each is also a keyword of `extract` and of Extractor."""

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
        _checks.choice("preset", name, get_args(Preset))
        return cls(**(fields_of(_core.Options(name)) | changes))


Options.__module__ = "cudasift"  # pickles name it


def changed(preset: Preset | Options, changes: dict[str, Any]) -> Options:
    if isinstance(preset, Options):
        return dataclasses.replace(preset, **changes)
    return Options.preset(preset, **changes)


def fields_of(core: _core.Options) -> dict[str, Any]:
    values = {field.name: getattr(core, field.name) for field in dataclasses.fields(Options)}
    for key, value in values.items():
        if key in _CHOICES:
            values[key] = _CHOICES[key][value]
        elif isinstance(value, float):
            values[key] = float(f"{value:.7g}")  # as it was written
    return values


def to_core(options: Options) -> _core.Options:
    core = _core.Options("fast")
    for name, value in dataclasses.asdict(options).items():
        if name in _CHOICES:
            setattr(core, name, _checks.choice(name, value, _CHOICES[name]))
        else:
            setattr(core, name, _CHECKS[type(getattr(core, name))](name, value))
    return core
