"""Rendered photos, whose true geometry is known exactly."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from ground_truth import Floats
from poses import Pose

WIDTH, HEIGHT = 960, 720
CALIBRATION = np.array([[1100, 0, (WIDTH - 1) / 2], [0, 1100, (HEIGHT - 1) / 2], [0, 0, 1]], float)
RAYS_A_PIXEL = 2  # along each axis
TEXELS_A_METRE = 200


def look_at(centre: Floats, target: Floats) -> Pose:
    forward = target - centre
    right = np.cross(forward, [0, 0, 1])
    axes = np.array([right, np.cross(forward, right), forward])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return Pose(axes, -axes @ centre)


def cast(pose: Pose, pixels: Floats) -> tuple[Floats, Any]:
    """Where the rays through these pixels meet the corner of a room, and which of its planes x = 0, y = 0 and
    z = 0 that is."""
    rays = np.insert(pixels, 2, 1, axis=-1) @ np.linalg.inv(CALIBRATION).T @ pose.rotation
    depths = pose.centre / np.maximum(-rays, 1e-9)
    return pose.centre + rays * depths.min(axis=-1, keepdims=True), depths.argmin(axis=-1)


def plaster(random: np.random.Generator, side: int = 1600) -> Any:
    """Blotches with sharp edges, at several sizes."""
    layers = (
        cv2.resize(random.normal(size=(side // size,) * 2), (side, side), interpolation=cv2.INTER_CUBIC)
        for size in (6, 12, 25, 50, 100)
    )
    return np.asarray(128 + 18 * sum(np.tanh(2 * layer) for layer in layers), np.float32)


def shrunk(times: int) -> Floats:
    """The calibration of photos whose sides are so many times shorter."""
    shift = (1 - times) / 2
    return np.asarray([[1, 0, shift], [0, 1, shift], [0, 0, times]] @ CALIBRATION / times, float)


def render_room(folder: Path, seed: int, views: int = 9, shrink: int = 1) -> None:
    """Writes NAME.jpg, with noise and its own exposure, and its camera in NAME.P. Lengths are in metres."""
    random = np.random.default_rng(seed)
    walls = [plaster(random) for _ in range(3)]
    sides = (WIDTH // shrink, HEIGHT // shrink)
    steps = [(np.arange(side * RAYS_A_PIXEL) + 0.5) / RAYS_A_PIXEL * shrink - 0.5 for side in sides]
    pixels = np.stack(np.meshgrid(*steps), axis=-1)
    for view, angle in enumerate(np.linspace(0.25, 1.3, views)):
        centre = random.uniform(4.5, 6) * np.array([np.cos(angle), np.sin(angle), random.uniform(0.3, 0.6)])
        pose = look_at(centre, random.uniform(0.3, 0.9, 3))
        points, planes = cast(pose, pixels)
        texels = (TEXELS_A_METRE * points).astype(np.float32)
        seen = [
            cv2.remap(
                wall, texels[..., i - 1], texels[..., i - 2], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
            )
            for i, wall in enumerate(walls)
        ]
        image = cv2.resize(np.choose(planes, seen), sides, interpolation=cv2.INTER_AREA)
        exposed = random.uniform(0.7, 1.1) * image + random.normal(0, 2, image.shape)
        cv2.imwrite(
            str(folder / f"{view}.jpg"),
            exposed.round().clip(0, 255).astype(np.uint8),
            [cv2.IMWRITE_JPEG_QUALITY, 92],
        )
        np.savetxt(folder / f"{view}.P", shrunk(shrink) @ np.column_stack([pose.rotation, pose.translation]))


def from_the_side(front: Any, degrees: float = 80) -> tuple[Any, Floats]:
    """The photo as a poster that is seen from the side, and the homography to that."""
    height, width = front.shape[:2]
    axis = np.array([np.sin(0.3), np.cos(0.3), 0])
    turn = cv2.Rodrigues(np.array([0, 0, 0.5]))[0] @ cv2.Rodrigues(np.radians(degrees) * axis)[0]
    centred = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, 1]])
    lens = np.array([[2.2 * width, 0, width / 2], [0, 2.2 * width, height / 2], [0, 0, 1]])
    truth = lens @ np.column_stack([turn[:, :2], [0, 0, 2.6 * width]]) @ centred
    fine = np.array([[6, 0, 2.5], [0, 6, 2.5], [0, 0, 1]]) @ truth
    side = cv2.warpPerspective(front, fine, (6 * width, 6 * height), borderValue=(225, 225, 225))
    return cv2.resize(side, (width, height), interpolation=cv2.INTER_AREA), truth


def as_thermal(photo: Any) -> tuple[Any, Floats]:
    """A colour photo as another sensor might show it, and the homography to that. Its brightness folds back,
    so that some contrasts reverse. It is turned, soft and noisy, and fills a narrow band of 16 bits."""
    height, width = photo.shape[:2]
    blue, green, red = cv2.split(cv2.GaussianBlur(photo.astype(np.float32) / 255, (0, 0), 1.5))
    warmth = np.cos(5 * green) + 1.5 * (red - blue)
    truth = np.vstack([cv2.getRotationMatrix2D((width / 2, height / 2), 35, 1.15), [0, 0, 1]])
    turned = cv2.warpPerspective(warmth, truth, (width, height), borderMode=cv2.BORDER_REPLICATE)
    noise = np.random.default_rng(0).normal(0, 12, turned.shape)
    return (29500 + 300 * turned + noise).astype(np.uint16), truth
