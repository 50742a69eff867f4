"""Decodes video for the collection library, as photo_reader.hpp describes."""

import os
from pathlib import Path

import numpy as np

try:
    import cv2
except ImportError as error:
    raise ImportError(f"reading video needs cudasift's extra `photos`: {error}") from error


class Video:
    def __init__(self, file: Path) -> None:
        is_utf8 = os.fsencode(file).decode("utf-8", "replace") == str(file)  # OpenCV takes no other name
        with file.open("rb") as stream:
            self._capture = cv2.VideoCapture(
                str(file) if is_utf8 else f"/dev/fd/{stream.fileno()}", cv2.CAP_FFMPEG
            )
        if not self._capture.isOpened():
            raise OSError("FFmpeg cannot open it")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self.frame_count = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))

    def next(self) -> tuple[int, int, bytes]:
        """Width, height and BGR pixels, of which there are none at the end."""
        decoded, frame = self._capture.read()
        return (frame.shape[1], frame.shape[0], frame.tobytes()) if decoded else (0, 0, b"")

    def encode_jpeg(self, width: int, height: int, bgr: bytes) -> bytes:
        return cv2.imencode(".jpg", np.frombuffer(bgr, np.uint8).reshape(height, width, 3))[1].tobytes()
