#!/usr/bin/env python3
"""Times cudasift.extract on a resident PyTorch tensor, beside sift_bench's time for the same frame in C++."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import torch

import cudasift


def from_cpp(sift_bench: str, data: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        flags = ["--data", str(data), "--device", "0", "--filter", "extract/1080p", "--json", str(report)]
        subprocess.run([sift_bench, *flags], check=True, stdout=subprocess.DEVNULL)
        return float(json.loads(report.read_text())["cases"][0]["median_us"])


def from_python(data: Path) -> float:
    image = torch.as_tensor(cv2.imread(str(data / "1080p.png"), cv2.IMREAD_GRAYSCALE), device="cuda")
    times = []
    for _ in range(2000):
        start = time.perf_counter()
        features = cudasift.extract(image)
        times.append(time.perf_counter() - start)
    assert len(features) == 8192
    return 1e6 * statistics.median(times[1000:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with 1080p.png")
    parser.add_argument("--sift-bench", default="build/bin/sift_bench")
    arguments = parser.parse_args()
    cpp, python = from_cpp(arguments.sift_bench, arguments.data), from_python(arguments.data)
    print(f"C++ {cpp:.1f} us, Python {python:.1f} us, overhead {python - cpp:.1f} us")
