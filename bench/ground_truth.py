"""Image pairs whose true geometry is known. docs/quality.md says where the data comes from."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float64]


def _homogeneous(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])


def from_epipolar_line(fundamental: Floats, a: Floats, b: Floats) -> Floats:
    lines = _homogeneous(a) @ fundamental.T
    return np.asarray(np.abs(np.sum(lines * _homogeneous(b), axis=1)) / np.hypot(lines[:, 0], lines[:, 1]))


@dataclass(frozen=True)
class Pair:
    first: Path
    second: Path
    matrix: Floats
    planar: bool

    @property
    def tolerance(self) -> float:
        return 3 if self.planar else 1.5

    def errors(self, a: Floats, b: Floats) -> Floats:
        """In pixels of the second image, from where the first points should be seen."""
        if not self.planar:
            return from_epipolar_line(self.matrix, a, b)
        seen = _homogeneous(a) @ self.matrix.T
        return np.asarray(np.linalg.norm(seen[:, :2] / seen[:, 2:] - b, axis=1))


def _fundamental(first: Path, second: Path) -> Floats:
    one, other = (np.loadtxt(image.with_suffix(".P")) for image in (first, second))
    epipole = other @ np.linalg.svd(one)[2][-1]
    return np.asarray(np.cross(epipole, other @ np.linalg.pinv(one), axisb=0, axisc=0))


def pairs_of(dataset: Path) -> Iterator[Pair]:
    """Each folder has img1.png with img2.png to img6.png and H1to2p to H1to6p; or NAME.jpg with its 3 x 4
    camera in NAME.P, which are paired up to 5 views apart."""
    for folder in sorted(filter(Path.is_dir, dataset.iterdir())):
        for truth in sorted(folder.glob("H1to?p")):
            yield Pair(
                folder / "img1.png", folder / f"img{truth.name[4]}.png", np.loadtxt(truth), planar=True
            )
        views = sorted(camera.with_suffix(".jpg") for camera in folder.glob("*.P"))
        for place, first in enumerate(views):
            for second in views[place + 1 : place + 6]:
                yield Pair(first, second, _fundamental(first, second), planar=False)
