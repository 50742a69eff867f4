"""True cameras, and how far an estimate lies from them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from ground_truth import Floats


@dataclass(frozen=True)
class Pose:
    """A point x of the world, or of the first camera, lies at rotation @ x + translation in the camera."""

    rotation: Floats
    translation: Floats

    @property
    def centre(self) -> Floats:
        return -self.rotation.T @ self.translation

    def seen_from(self, first: "Pose") -> "Pose":
        rotation = self.rotation @ first.rotation.T
        return Pose(rotation, self.translation - rotation @ first.translation)

    def degrees_from(self, other: "Pose") -> float:
        """The larger of the angles between the rotations, and between the lines of the translations."""
        turn = np.linalg.norm(cv2.Rodrigues(self.rotation @ other.rotation.T)[0])
        across = np.linalg.norm(np.cross(self.translation, other.translation))
        swing = np.arctan2(across, abs(self.translation @ other.translation))
        return float(np.degrees(max(float(turn), swing if self.translation.any() else np.pi / 2)))


def camera_of(image: Path) -> tuple[Floats, Pose]:
    """The calibration matrix and the pose, from the 3 x 4 projection matrix in NAME.P."""
    parts = cv2.decomposeProjectionMatrix(np.loadtxt(image.with_suffix(".P")))
    matrix, rotation, centre = (np.asarray(part, np.float64) for part in parts[:3])
    return matrix / matrix[2, 2], Pose(rotation, -rotation @ (centre[:3, 0] / centre[3, 0]))
