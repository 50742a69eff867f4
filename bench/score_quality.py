#!/usr/bin/env python3
"""Scores features against ground truth. They may be any extractor's, in COLMAP's text format."""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ground_truth import pairs_of

import cudasift


def read_text(file: Path, budget: int, root: bool) -> cudasift.Features:
    rows = np.loadtxt(file, skiprows=1, max_rows=budget, ndmin=2).reshape(-1, 132)
    values = np.sqrt(rows[:, 4:]) if root else rows[:, 4:]
    values *= 512 / np.linalg.norm(values, axis=1, keepdims=True).clip(min=1e-9)
    return cudasift.Features(rows[:, :2] - 0.5, values.round().clip(max=255).astype(np.uint8))


def score(dataset: Path, features_of: Callable[[Path], cudasift.Features]) -> str:
    """Matches are mutual, with a ratio of 0.8, and several between the same pixels count once."""
    features_of = functools.lru_cache(maxsize=8)(features_of)
    correct, shares = [], []
    for pair in pairs_of(dataset):
        a, b = features_of(pair.first), features_of(pair.second)
        matches = cudasift.match(a, b)
        ends = np.hstack([a.xy[matches[:, 0]], b.xy[matches[:, 1]]]).astype(float)
        ends = ends[np.unique(ends.round(), axis=0, return_index=True)[1]]
        errors = pair.errors(ends[:, :2], ends[:, 2:])
        good = (errors < pair.tolerance) & (len(ends) >= 8)
        correct.append(errors[good])
        shares.append(good.sum() / max(len(ends), 1))
    counts = np.array([len(errors) for errors in correct])
    return (
        f"correct {counts.mean():.0f}, hard {np.exp(np.log1p(counts).mean()):.0f}, "
        f"precision {np.mean(shares):.3f}, error {np.median(np.concatenate(correct)):.3f} px"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="a folder of sequences")
    parser.add_argument("features", type=Path, help="what `sift_extract DATASET --out FEATURES` wrote")
    parser.add_argument("--budget", type=int, default=8192, help="keep each file's first so many")
    parser.add_argument("--root", action="store_true", help="turn L2 descriptors into RootSIFT")
    flags = parser.parse_args()

    def read(image: Path) -> cudasift.Features:
        return read_text(flags.features / f"{image.relative_to(flags.dataset)}.txt", flags.budget, flags.root)

    print(score(flags.dataset, read))
