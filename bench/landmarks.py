"""Judges matches by a pair's landmarks, for images from different sensors, which have no cameras."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import poselib
from ground_truth import Floats

MAX_ERROR = 10  # in pixels: where the error curve ends
MISLEADING_ERROR = 20
CONFIDENT_INLIERS = 15


def epipolar_distances(fundamental: Floats, points: Floats, partners: Floats) -> Floats:
    lines = np.insert(points, 2, 1, axis=1) @ fundamental.T
    return np.asarray(np.abs(np.sum(lines[:, :2] * partners, axis=1) + lines[:, 2]) / np.hypot(*lines.T[:2]))


def judge_landmarks(file: Path, a: Floats, b: Floats, runs: list[dict[str, Any]]) -> tuple[float, float]:
    """The area under the curve of the landmarks' errors, and the share of RANSAC's runs that are confidently
    wrong. The file's first line names the model, and each other is x y x y."""
    if len(a) < 8:
        return 0, 0
    in_a, in_b = np.hsplit(np.loadtxt(file), 2)
    planar = "homography" in file.read_text().splitlines()[0]
    areas, misled = [], []
    for run in runs:
        with np.errstate(all="ignore"):
            if planar:
                model, found = poselib.estimate_homography(a, b, run | {"max_reproj_error": 3.0}, {})
                errors = np.linalg.norm(cv2.perspectiveTransform(in_a[None], model)[0] - in_b, axis=1)
            else:
                model, found = poselib.estimate_fundamental(a, b, run | {"max_epipolar_error": 1.0}, {})
                errors = np.hypot(
                    epipolar_distances(model, in_a, in_b), epipolar_distances(model.T, in_b, in_a)
                )
        errors[np.isnan(errors)] = np.inf
        areas.append(1 - np.minimum(errors, MAX_ERROR).mean() / MAX_ERROR)
        misled.append(found["num_inliers"] >= CONFIDENT_INLIERS and np.median(errors) > MISLEADING_ERROR)
    return float(np.mean(areas)), float(np.mean(misled))
