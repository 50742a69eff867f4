#!/usr/bin/env python3
"""Scores match_images on hard pairs, by the geometry that PoseLib estimates from its matches.

DATASET has a folder a set. Each line of its pairs.txt names two images, and may go on with the nine numbers
of their homography. Without those, NAME.P beside each image holds its 3 x 4 projection matrix.
Or else a set has NAME-a.jpg, NAME-b.jpg and their landmarks in NAME.txt: see landmarks.py.
docs/quality.md defines the figures.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import poselib
from ground_truth import Floats
from landmarks import judge_landmarks
from poses import Pose, camera_of

import cudasift

METHODS = ("fast", "thorough", "extreme", "opencv")
RANSAC_RUNS = [{"max_iterations": 20000, "seed": seed} for seed in range(3)]
Matcher = Callable[[Any, Any], tuple[Floats, Floats]]


@dataclass(frozen=True)
class HardPair:
    first: Path
    second: Path
    homography: Floats | None
    landmarks: Path | None = None


def read(file: Path) -> Any:
    image = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
    if image is None:
        raise SystemExit(f"{file} cannot be read")
    return image


def list_pairs(dataset: Path) -> list[HardPair]:
    pairs = []
    for listing in sorted(dataset.glob("*/pairs.txt")):
        for first, second, *numbers in filter(None, map(str.split, listing.read_text().splitlines())):
            homography = np.array(numbers, float).reshape(3, 3) if numbers else None
            pairs.append(HardPair(listing.parent / first, listing.parent / second, homography))
    return pairs or [
        HardPair(file.with_name(f"{file.stem}-a.jpg"), file.with_name(f"{file.stem}-b.jpg"), None, file)
        for file in sorted(dataset.glob("*/*.txt"))
    ]


def transfer(homography: Floats, points: Floats) -> Floats:
    return np.asarray(cv2.perspectiveTransform(points[None], homography)[0], float)


def judge_plane(pair: HardPair, truth: Floats, a: Floats, b: Floats) -> tuple[list[float], Any]:
    """Each fit's median transfer error in the overlap, as a share of 20 px; and the correct matches."""
    (height, width), limits = read(pair.first).shape, read(pair.second).shape[::-1]
    grid = np.array(list(itertools.product(np.linspace(0, width, 20), np.linspace(0, height, 20))))
    seen = transfer(truth, grid)
    shared = np.all((seen >= 0) & (seen < limits), axis=1)
    errors = []
    for run in RANSAC_RUNS:
        estimate = poselib.estimate_homography(a, b, run | {"max_reproj_error": 3.0}, {})[0]
        errors.append(float(np.median(np.linalg.norm(transfer(estimate, grid) - seen, axis=1)[shared])) / 20)
    return errors, np.linalg.norm(transfer(truth, a) - b, axis=1) < 5


def judge_pose(pair: HardPair, a: Floats, b: Floats) -> tuple[list[float], Any]:
    """Each estimate's pose error, as a share of 10 degrees; and the correct matches."""
    (k_a, pose_a), (k_b, pose_b) = camera_of(pair.first), camera_of(pair.second)
    truth = pose_b.seen_from(pose_a)
    cameras = [
        {"model": "PINHOLE", "width": 0, "height": 0, "params": [k[0, 0], k[1, 1], k[0, 2], k[1, 2]]}
        for k in (k_a, k_b)
    ]
    errors = []
    for run in RANSAC_RUNS:
        estimate = poselib.estimate_relative_pose(a, b, *cameras, run | {"max_epipolar_error": 1.0}, {})[0]
        errors.append(Pose(estimate.R, estimate.t).degrees_from(truth) / 10)
    essential = np.cross(truth.translation, truth.rotation, axisb=0, axisc=0)
    fundamental = np.linalg.inv(k_b).T @ essential @ np.linalg.inv(k_a)
    rays_a, rays_b = (np.column_stack([points, np.ones(len(points))]) for points in (a, b))
    in_b, in_a = rays_a @ fundamental.T, rays_b @ fundamental
    sampson = np.abs(np.sum(in_b * rays_b, axis=1)) / np.linalg.norm(
        np.hstack([in_a[:, :2], in_b[:, :2]]), axis=1
    )
    return errors, sampson < 2


def judge(pair: HardPair, points: tuple[Floats, Floats]) -> tuple[float, float]:
    """The pair's share of the area under the error curve, and its precision or, with landmarks, whether
    it misleads."""
    if pair.landmarks is not None:
        return judge_landmarks(pair.landmarks, *points, RANSAC_RUNS)
    if len(points[0]) < 6:
        return 0, np.nan
    truth = pair.homography
    errors, correct = judge_pose(pair, *points) if truth is None else judge_plane(pair, truth, *points)
    return float(np.mean([1 - error if error < 1 else 0 for error in errors])), float(correct.mean())


def by_opencv(first: Any, second: Any) -> tuple[Floats, Floats]:
    """RootSIFT with a threshold that fills the budget, a ratio of 0.8 and the mutual test."""
    sift = cv2.SIFT.create(8192, contrastThreshold=0.01, enable_precise_upscale=True)
    sides = []
    for image in first, second:
        keypoints, descriptors = sift.detectAndCompute(image, None)
        roots = np.sqrt(descriptors / np.sum(descriptors, axis=1, keepdims=True))
        sides.append(
            cudasift.Features(
                cv2.KeyPoint.convert(keypoints), np.minimum(512 * roots + 0.5, 255).astype(np.uint8)
            )
        )
    pairs = cudasift.match(*sides)
    return sides[0].xy[pairs[:, 0]], sides[1].xy[pairs[:, 1]]


def matcher_of(method: Any, device: str) -> Matcher:
    def ours(first: Any, second: Any) -> tuple[Floats, Floats]:
        found = cudasift.match_images(first, second, method, device=device)
        return found.a_xy, found.b_xy

    return by_opencv if method == "opencv" else ours


def score(match: Matcher, pairs: list[HardPair], strangers: int) -> list[str]:
    images = {file: read(file) for pair in pairs for file in (pair.first, pair.second)}
    found, seconds = [], []
    for pair in pairs:
        start = time.perf_counter()
        a, b = match(images[pair.first], images[pair.second])
        seconds.append(time.perf_counter() - start)
        found.append((a.astype(float), b.astype(float)))
    unrelated = [(a, b) for a, b in itertools.permutations(sorted(images), 2) if a.parent != b.parent]
    chosen = np.random.default_rng(0).permutation(len(unrelated))[:strangers]
    fooled = sum(len(match(*(images[file] for file in unrelated[i]))[0]) >= 15 for i in chosen)

    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        marks = np.array(list(pool.map(judge, pairs, found)))
    folders = np.array([pair.first.parent.name for pair in pairs])
    areas = [marks[folders == name, 0].mean() for name in np.unique(folders)]
    precisions = [np.nanmean(marks[folders == name, 1]) for name in np.unique(folders)]
    return [
        *(f"{value:.3f}" for value in (*areas, np.mean(areas), np.nanmean(precisions))),
        f"{fooled} of {len(chosen)}",
        *(f"{1000 * average(seconds):.2f}" for average in (statistics.median, statistics.mean)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS[:3])
    parser.add_argument("--device", default="auto")
    parser.add_argument(
        "--unrelated", type=int, default=1000, help="how many pairs from different sets to try"
    )
    flags = parser.parse_args()
    pairs = list_pairs(flags.dataset)
    if not pairs:
        parser.error(f"no folder in {flags.dataset} has a pairs.txt, or landmarks")
    sets = sorted({pair.first.parent.name for pair in pairs})
    second = "precision" if pairs[0].landmarks is None else "misled"
    print("|", " | ".join(["", *sets, "mean AUC", second, "unrelated", "median ms", "mean ms"]), "|")
    for method in flags.methods:
        row = score(matcher_of(method, flags.device), pairs, flags.unrelated)
        print("|", " | ".join([method, *row]), "|", flush=True)


if __name__ == "__main__":
    main()
