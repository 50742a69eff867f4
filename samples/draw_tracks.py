"""Tracks points through a video, and writes a copy in which each has its trail.

    python draw_tracks.py VIDEO OUT.mp4

With OUT.jpg or OUT.png it writes only the last frame. A trail goes from red to green as its track ages.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import numpy.typing as npt

import cudasift

TRAIL = 12  # frames
OLD = 30  # the age at which a trail is green
FRACTION_BITS = 4  # of the coordinates that OpenCV draws with

Trails = dict[int, list[npt.NDArray[np.int32]]]


def draw(frame: cv2.typing.MatLike, found: cudasift.Tracks, before: Trails) -> Trails:
    """Draws on the frame, and returns the trails with this frame's points."""
    points = np.rint(found.xy * 2**FRACTION_BITS).astype(np.int32)
    trails = {i: [*before.get(i, [])[-TRAIL:], at] for i, at in zip(found.ids.tolist(), points, strict=True)}
    for trail, age in zip(trails.values(), found.ages.tolist(), strict=True):
        colour = (0, min(255, 510 * age // OLD), max(0, min(255, 510 - 510 * age // OLD)))
        cv2.polylines(frame, [np.array(trail)], False, colour, 1, cv2.LINE_AA, FRACTION_BITS)
        cv2.circle(frame, trail[-1].tolist(), 2 << FRACTION_BITS, colour, -1, cv2.LINE_AA, FRACTION_BITS)
    return trails


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", help="a file, or numbered images such as frames/%%02d.jpg")
    parser.add_argument("out", type=Path, help="a new .mp4, .jpg or .png")
    parser.add_argument("--max-tracks", type=int, default=500)
    flags = parser.parse_args()
    if flags.out.suffix not in (".mp4", ".jpg", ".png") or flags.out.exists():
        parser.error(f"{flags.out} must be a .mp4, .jpg or .png that does not exist yet")

    video = cv2.VideoCapture(flags.video)
    more, frame = video.read()
    if not more:
        parser.error(f"{flags.video} cannot be read as a video")
    writer = cv2.VideoWriter()
    if flags.out.suffix == ".mp4":
        codec, rate = cv2.VideoWriter.fourcc(*"mp4v"), video.get(cv2.CAP_PROP_FPS)
        if not writer.open(str(flags.out), codec, rate, (frame.shape[1], frame.shape[0])):
            parser.error(f"{flags.out} cannot be written")

    tracker = cudasift.Tracker(flags.max_tracks)
    trails: Trails = {}
    while more:
        found = tracker.track(cudasift.Image(frame, channels="bgr"))
        if found.lost:
            print(f"frame {video.get(cv2.CAP_PROP_POS_FRAMES):.0f}: the view was lost")
        trails = draw(frame, found, trails)
        if writer.isOpened():
            writer.write(frame)
        last = frame
        more, frame = video.read()
    if writer.isOpened():
        writer.release()
    elif not cv2.imwrite(str(flags.out), last):
        parser.error(f"{flags.out} cannot be written")


if __name__ == "__main__":
    main()
