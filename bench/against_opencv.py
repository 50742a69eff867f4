#!/usr/bin/env python3
"""Runs OpenCV's Python package beside ours.

speed IMAGE       the CPU back end against its SIFT and its brute-force matcher, on the same cores
dropin IMAGE      cudasift.opencv against the calls that it replaces, on the GPU if there is one
standard DATASET  how well the preset "standard" agrees with its SIFT
geometry DATASET  our fundamental matrix against its USAC_ACCURATE, and what guided matching adds
"""

import argparse
import functools
import statistics
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from ground_truth import Floats, Pair, from_epipolar_line, pairs_of

import cudasift


def read(file: Path) -> Any:
    return cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)


def second_view(image: Any) -> Any:
    """Turned and enlarged a little. The cost of the cross-check grows with the features that match."""
    height, width = image.shape
    return cv2.warpAffine(image, cv2.getRotationMatrix2D((width / 2, height / 2), 8, 1.1), (width, height))


def ends(a: cudasift.Features, b: cudasift.Features, matches: Any) -> tuple[Floats, Floats]:
    return a.xy[matches[:, 0]].astype(float), b.xy[matches[:, 1]].astype(float)


def count_correct(pair: Pair, a: cudasift.Features, b: cudasift.Features, matches: Any) -> int:
    return int(np.sum(pair.errors(*ends(a, b, matches)) < pair.tolerance))


def report(name: str, ours: Callable[[], object], theirs: Callable[[], object], repeat: int = 10) -> None:
    own, other = (
        1000 * statistics.median(timeit.repeat(work, "gc.enable()", number=1, repeat=repeat)[1:])
        for work in (ours, theirs)
    )
    print(f"{name}: {own:.1f} ms, OpenCV {other:.1f} ms: {other / own:.1f} times as fast")


def dropin(file: Path) -> None:
    def compare(name: str, kind: str, arguments: tuple[Any, ...], call: str, *values: Any) -> None:
        ours, theirs = (
            functools.partial(getattr(getattr(module, kind)(*arguments), call), *values)
            for module in (cudasift.opencv, cv2)
        )
        report(name, ours, theirs, repeat=4)

    image = read(file)
    print(cudasift.query_device().name, "and OpenCV", cv2.__version__, "with", cv2.getNumThreads())
    a, b = (
        cv2.SIFT.create(8192, 3, 0.01).detectAndCompute(view, None)[1] for view in (image, second_view(image))
    )
    roots = [np.sqrt(rows / rows.sum(axis=1, keepdims=True)) for rows in (a, b)]
    compare("detectAndCompute", "SIFT_create", (8192, 3, 0.01), "detectAndCompute", image, None)
    compare(f"knnMatch {len(a)} x {len(b)}", "BFMatcher", (), "knnMatch", a, b, 2)
    compare("the same by FLANN", "FlannBasedMatcher", (), "knnMatch", a, b, 2)
    compare("the same on RootSIFT", "BFMatcher", (), "knnMatch", *roots, 2)


def speed(file: Path) -> None:
    image, sift = read(file), cv2.SIFT.create()
    print(cudasift.query_device("cpu").name, "and OpenCV", cv2.__version__, "with", cv2.getNumThreads())
    for preset in ("fast", "standard"):
        extract = functools.partial(cudasift.Extractor(preset, device="cpu").extract, image)
        report(preset, extract, lambda: sift.detectAndCompute(image, None))
    a, b = (cudasift.extract(view, device="cpu") for view in (image, second_view(image)))
    floats = a.descriptors.astype(np.float32), b.descriptors.astype(np.float32)
    report(
        f"match {len(a)}, with {len(cudasift.match(a, b, device='cpu'))} matches",
        lambda: cudasift.match(a, b, device="cpu"),
        lambda: cv2.BFMatcher().knnMatch(floats[0], floats[1], 2),
    )


def standard(dataset: Path) -> None:
    found: list[bool] = []
    cosines: list[float] = []

    @functools.cache
    def both(file: Path) -> tuple[cudasift.Features, cudasift.Features]:
        points, values = cv2.SIFT.create(enable_precise_upscale=True).detectAndCompute(read(file), None)
        theirs = cudasift.Features([point.pt for point in points], values.astype(np.uint8))
        ours = cudasift.extract(read(file), 1 << 17, "standard")
        turns = np.exp(1j * ours.angle)
        for point, value in zip(points, values, strict=True):
            near = np.flatnonzero(np.abs(ours.xy[:, 0] - point.pt[0]) < 1)
            near = near[np.linalg.norm(ours.xy[near] - point.pt, axis=1) < 1]
            found.append(len(near) > 0)
            if len(near):
                twin = ours.descriptors[
                    near[np.argmin(np.abs(turns[near] - np.exp(1j * np.radians(point.angle))))]
                ]
                cosines.append(float(twin @ value / np.linalg.norm(twin) / np.linalg.norm(value)))
        return ours, theirs

    mixed = alone = 0
    for pair in pairs_of(dataset):
        (ours, first), (_, second) = both(pair.first), both(pair.second)
        mixed += count_correct(pair, ours, second, cudasift.match(ours, second))
        alone += count_correct(pair, first, second, cudasift.match(first, second))
    print(f"found {np.mean(found):.3f}, median cosine {np.median(cosines):.3f}, mixed {mixed / alone:.3f}")


def geometry(dataset: Path) -> None:
    """A model's error is the mean distance from its epipolar lines of matches that fit the true cameras
    exactly."""
    features = functools.cache(lambda file: cudasift.extract(read(file)))
    matcher = cudasift.Matcher()
    errors, counts = [], []
    for pair in pairs_of(dataset):
        a, b = features(pair.first), features(pair.second)
        matches = matcher.match(a, b)
        first, second = ends(a, b, matches.pairs)
        ours = matcher.verify(matches, "fundamental").matrix
        theirs = cv2.findFundamentalMat(first, second, cv2.USAC_ACCURATE, 1.0, 0.9999, 10000)[0]
        assert ours is not None, pair
        good = pair.errors(first, second) < pair.tolerance
        exact = [
            points[0].astype(float)
            for points in cv2.correctMatches(pair.matrix, first[None, good], second[None, good])
        ]
        errors.append(
            [np.nanmean(from_epipolar_line(np.asarray(model, float), *exact)) for model in (ours, theirs)]
        )
        counts.append(
            [good.sum(), count_correct(pair, a, b, matcher.match_guided(a, b, ours, "fundamental").pairs)]
        )
    print(
        "error px, ours and OpenCV's: median",
        np.median(errors, axis=0).round(4),
        "mean",
        np.mean(errors, axis=0).round(4),
    )
    print("correct matches a pair, plain and guided:", np.mean(counts, axis=0).round())


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (speed, dropin, standard, geometry)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("path", type=Path)
    flags = parser.parse_args()
    jobs[flags.job](flags.path)
