"""The tracker, and the sample that draws its tracks."""

import pickle
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import cudasift

SAMPLES = Path(__file__).parents[2] / "samples"
PHOTO = cv2.imread(str(SAMPLES / "data/astronaut.jpg"))


def frame(k):
    return PHOTO[20 + 2 * k : 260 + 2 * k, 60 + 5 * k : 380 + 5 * k]


@pytest.mark.parametrize("wait", [True, False])
def test_tracks_follow_a_pan_until_a_cut(device, wait):
    tracker = cudasift.Tracker(max_tracks=200, device=device)
    first, *_, last = (tracker.track(frame(k).copy(), wait=wait) for k in range(5))
    assert (last.ids.dtype, last.xy.dtype, last.ages.dtype) == (np.int64, np.float32, np.int32)
    assert np.array_equal(first.ids, np.arange(200))
    old = last.ages == 4
    assert old.sum() > 150
    assert np.abs(first.xy[last.ids[old]] - (20, 8) - last.xy[old]).max() < 0.5
    assert np.array_equal(tracker.describe().xy, last.xy)

    cut = tracker.track(PHOTO[:-241:-1, :320])
    assert (first.lost, last.lost, cut.lost) == (False, False, True)
    assert cut.ids.min() > last.ids.max()
    loaded = pickle.loads(pickle.dumps(cut))
    assert loaded.lost
    assert all(np.array_equal(getattr(loaded, name), getattr(cut, name)) for name in ("ids", "xy", "ages"))


def test_a_mask_a_blank_frame_and_bad_arguments(device):
    tracker = cudasift.Tracker(100, device=device)
    assert len(tracker.describe()) == 0
    mask = np.zeros((240, 320), bool)
    mask[:, 150:] = True
    assert tracker.track(frame(0), mask=mask).xy[:, 0].min() >= 150
    with pytest.raises(ValueError, match="the mask must be 240 x 320"):
        tracker.track(frame(0), mask=mask.T)
    blank = tracker.track(np.zeros((240, 320)))
    assert (blank.lost, blank.ids.shape, blank.xy.shape) == (True, (0,), (0, 2))
    with pytest.raises(ValueError, match="max_tracks"):
        cudasift.Tracker(0, device=device)
    with pytest.raises(TypeError, match="max_tracks"):
        cudasift.Tracker(1.5, device=device)


def test_the_sample_draws_a_video_and_overwrites_nothing(tmp_path):
    for k in range(4):
        cv2.imwrite(
            str(tmp_path / f"{k}.png"), cv2.cvtColor(frame(k), cv2.COLOR_BGR2GRAY)[..., None].repeat(3, 2)
        )
    command = [sys.executable, SAMPLES / "draw_tracks.py", tmp_path / "%d.png", tmp_path / "out.mp4"]
    subprocess.run(command, check=True)
    video = cv2.VideoCapture(str(tmp_path / "out.mp4"))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == 4
    drawn = video.read()[1].astype(int)
    assert np.sum(drawn[..., 2] - drawn[..., 0] > 100) > 1000
    assert "does not exist yet" in subprocess.run(command, capture_output=True, text=True, check=False).stderr
