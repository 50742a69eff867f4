#!/usr/bin/env python3
"""Renders the files that the examples in docs/guide.md read, or draws the manual's pictures."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
import rendered

import cudasift

SAMPLES = Path(__file__).resolve().parents[1] / "samples"
PHOTO: Any = cv2.imread(str(SAMPLES / "data/astronaut.jpg"))
ROOM_SHRINK = 3
PICTURE_HEIGHT = 320


def write_room(folder: Path) -> None:
    """photos/ has five views with the camera K.txt, and new.jpg is a sixth. NAME.P holds each true camera."""
    rendered.render_room(folder, seed=0, views=6, shrink=ROOM_SHRINK)
    (folder / "photos").mkdir(exist_ok=True)
    for view, name in enumerate(["photos/0", "photos/1", "photos/2", "new", "photos/3", "photos/4"]):
        for suffix in ".jpg", ".P":
            (folder / f"{view}{suffix}").replace(folder / f"{name}{suffix}")
    np.savetxt(folder / "K.txt", rendered.shrunk(ROOM_SHRINK))


def write_pan(file: Path, frames: int) -> None:
    """It turns by a degree a frame, and zooms in."""
    height, width = PHOTO.shape[:2]
    video = cv2.VideoWriter(str(file), cv2.VideoWriter.fourcc(*"MJPG"), 30, (width, height))
    for frame in range(frames):
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), frame, 1.2 + 0.008 * frame)
        video.write(cv2.warpAffine(PHOTO, motion, (width, height), flags=cv2.INTER_CUBIC))
    video.release()


def write_files(folder: Path) -> None:
    images = {
        "visible.jpg": PHOTO,
        "thermal.png": rendered.as_thermal(PHOTO)[0],
        "label.jpg": np.rot90(PHOTO[300:460, 100:300]),
        "left.jpg": PHOTO[:300, :320],
        "right.jpg": PHOTO[10:310, 192:],
    }
    for name, image in images.items():
        cv2.imwrite(str(folder / name), image)
    write_pan(folder / "pan.avi", frames=8)
    write_room(folder)


def save_small(picture: PIL.Image.Image, file: Path) -> None:
    picture.thumbnail((picture.width, PICTURE_HEIGHT), PIL.Image.Resampling.LANCZOS)
    picture.save(file, quality=75, optimize=True)


def draw_pair(other: Any, truth: Any, effort: Any, file: Path) -> None:
    """Of the matches between the photo and another image, those within 3 pixels of the truth are green."""
    first, second = (cudasift.Image(image, channels="bgr") for image in (PHOTO, other))
    found = cudasift.match_images(first, second, effort)
    right = np.linalg.norm(cv2.perspectiveTransform(found.a_xy[None], truth)[0] - found.b_xy, axis=1) < 3
    print(f"{file}: {len(found)} matches, {right.sum()} within 3 px")
    a, b = cudasift.Features(found.a_xy), cudasift.Features(found.b_xy)
    rows = np.arange(len(found)).repeat(2).reshape(-1, 2)
    save_small(cudasift.draw_matches(first, a, second, b, rows, right, max_lines=50), file)


def draw_pictures(folder: Path) -> None:
    height, width = PHOTO.shape[:2]
    turn = np.vstack([cv2.getRotationMatrix2D((width / 2, height / 2), 30, 1), [0, 0, 1]])
    draw_pair(cv2.warpPerspective(PHOTO, turn, (width, height)), turn, "fast", folder / "matches.jpg")
    draw_pair(*rendered.from_the_side(PHOTO), "extreme", folder / "extreme.jpg")
    draw_pair(*rendered.as_thermal(PHOTO), "thorough", folder / "sensors.jpg")
    with tempfile.TemporaryDirectory() as work:
        video, trails = Path(work, "pan.avi"), Path(work, "trails.png")
        write_pan(video, frames=36)
        subprocess.run([sys.executable, SAMPLES / "draw_tracks.py", video, trails], check=True)
        save_small(PIL.Image.open(trails), folder / "tracks.jpg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", action="store_true", help="draw the pictures in place of the files")
    flags = parser.parse_args()
    flags.folder.mkdir(parents=True, exist_ok=True)
    (draw_pictures if flags.pictures else write_files)(flags.folder)


if __name__ == "__main__":
    main()
