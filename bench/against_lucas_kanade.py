"""Compares Tracker with OpenCV's pyramidal Lucas-Kanade, on a drive with true poses and on a rendered pan.

    python bench/against_lucas_kanade.py DRIVE PHOTO [--device cpu] [--threads 1]

DRIVE is a folder in the form of KITTI's odometry: frames that sort by name, poses.txt with a 3 x 4 matrix
from camera to world on each line, and K.txt. The pan is made from PHOTO. It turns, zooms and flickers, has
noise, and a bar sweeps over every point. A track is good after N frames if it then lies within 2 pixels of
its true epipolar line, or on the pan of its true place.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

import cudasift

Array = npt.NDArray[Any]
Follow = Callable[[Array], tuple[Array, Array]]  # from a frame to ids and points

MAX_TRACKS = 2000
TOLERANCE = 2


@dataclass
class Video:
    name: str
    frames: list[Array]
    errors: Callable[[int, int, Array, Array], Array]  # of homogeneous points in two frames
    spans: tuple[int, ...]


def read_grey(path: Path) -> Array:
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if image is None:
        raise SystemExit(f"{path} cannot be read")
    return image


def read_drive(folder: Path) -> Video:
    poses = np.loadtxt(folder / "poses.txt").reshape(-1, 3, 4)
    inverse = np.linalg.inv(np.loadtxt(folder / "K.txt"))

    def sampson(i: int, j: int, a: Array, b: Array) -> Array:
        baseline = poses[j, :, 3] - poses[i, :, 3]
        to_ray_a, to_ray_b = poses[i, :, :3] @ inverse, poses[j, :, :3] @ inverse
        in_b = np.cross(baseline, a @ to_ray_a.T) @ to_ray_b
        in_a = np.cross(baseline, b @ to_ray_b.T) @ to_ray_a
        slope = np.linalg.norm(np.hstack([in_a[:, :2], in_b[:, :2]]), axis=1)
        return np.asarray(np.abs(np.sum(in_b * b, axis=1)) / slope)

    files = sorted(file for file in folder.iterdir() if file.suffix in (".jpg", ".png"))
    return Video("drive", [read_grey(file) for file in files], sampson, (1, 10))


def render_pan(photo: Path) -> Video:
    scene = cv2.resize(read_grey(photo), (1400, 1050), interpolation=cv2.INTER_AREA)
    noise = np.random.default_rng(1)
    frames, views = [], []
    for k in range(60):
        centre = np.array([700 + 70 * np.sin(k / 8), 500 + k])
        view = np.eye(3)
        view[:2] = cv2.getRotationMatrix2D(centre.tolist(), -0.7 * k, 1.006**k)
        view[:2, 2] += (320, 240) - centre
        frame = cv2.warpAffine(scene, view[:2], (640, 480), flags=cv2.INTER_CUBIC) * (
            0.85 + 0.15 * np.cos(k / 2)
        )
        frame[:, np.abs(np.arange(640) - 40 * (k - 20)) < 30] = 100
        frames.append(noise.normal(frame, 2).clip(0, 255).astype(np.uint8))
        views.append(view)

    def distance(i: int, j: int, a: Array, b: Array) -> Array:
        return np.asarray(np.linalg.norm(views[j] @ np.linalg.solve(views[i], a.T) - b.T, axis=0))

    return Video("pan", frames, distance, (10, 50))


class LucasKanade:
    """Keeps the points that come back to within a pixel, and adds corners 7 pixels from all others."""

    def __init__(self) -> None:
        self.last = np.empty(0)
        self.ids: Array = np.empty(0, int)
        self.points: Array = np.empty((0, 2), np.float32)
        self.started = 0

    @staticmethod
    def flow(a: Array, b: Array, points: Array) -> Array:
        moved, status, _ = cv2.calcOpticalFlowPyrLK(a, b, points, points.copy(), maxLevel=4)
        return np.where(status, moved, np.float32(-1000))

    def __call__(self, frame: Array) -> tuple[Array, Array]:
        if len(self.ids):
            moved = self.flow(self.last, frame, self.points)
            kept = np.linalg.norm(self.flow(frame, self.last, moved) - self.points, axis=1) < 1
            self.ids, self.points = self.ids[kept], moved[kept]
        self.last = frame
        if wanted := MAX_TRACKS - len(self.ids):
            vacant = np.ones_like(frame)
            for point in self.points.astype(int).tolist():
                cv2.circle(vacant, point, 7, (0,), cv2.FILLED)
            corners = cv2.goodFeaturesToTrack(frame, wanted, 0.005, 7, mask=vacant)
            if corners is not None:
                self.ids = np.append(self.ids, self.started + np.arange(len(corners)))
                self.points = np.vstack([self.points, corners.reshape(-1, 2)])
                self.started += len(corners)
        return self.ids, self.points


def with_tracker(device: str, threads: int) -> Follow:
    tracker = cudasift.Tracker(MAX_TRACKS, device=device, threads=threads)

    def follow(frame: Array) -> tuple[Array, Array]:
        found = tracker.track(frame)
        return found.ids, found.xy

    return follow


def report(name: str, follow: Follow, video: Video) -> None:
    tracks, seconds = [], []
    for frame in video.frames:
        start = time.perf_counter()
        ids, points = follow(frame)
        seconds.append(time.perf_counter() - start)
        tracks.append((ids, np.column_stack([points, np.ones(len(ids))])))
    print(f"{video.name}, {name}: {1000 * np.median(seconds):.2f} ms a frame")
    for span in video.spans:
        parts = []
        for i, ((ids_a, a), (ids_b, b)) in enumerate(zip(tracks, tracks[span:], strict=False)):
            parts.append(video.errors(i, i + span, a[np.isin(ids_a, ids_b)], b[np.isin(ids_b, ids_a)]))
        if len(errors := np.concatenate([[], *parts])):
            print(
                f"  after {span}: {np.sum(errors < TOLERANCE) / len(parts):.0f} good, "
                f"{np.mean(errors >= TOLERANCE):.1%} wrong, median error {np.median(errors):.2f} px"
            )
        else:
            print(f"  after {span}: none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("drive", type=Path)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=0, help="for both; 0 is one for each core")
    flags = parser.parse_args()
    if flags.threads:
        cv2.setNumThreads(flags.threads)
    for video in read_drive(flags.drive), render_pan(flags.photo):
        report("Lucas-Kanade", LucasKanade(), video)
        report("cudasift", with_tracker(flags.device, flags.threads), video)


if __name__ == "__main__":
    main()
