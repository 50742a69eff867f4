"""Rendered images with known geometry. The same arguments give the same pixels."""

import cv2
import numpy as np

VIEW = np.array([[0.9, -0.2, 50], [0.25, 0.95, -30], [1e-4, 0, 1]])


def texture(width=400, height=300, seed=1):
    random = np.random.default_rng(seed)
    total = sum(
        cv2.resize(
            random.normal(size=(height // step + 2, width // step + 2)),
            (width, height),
            interpolation=cv2.INTER_CUBIC,
        )
        for step in (3, 6, 12, 24)
    )
    return (128 + 25 * total).clip(0, 255).astype(np.uint8)


def warp(image, homography=VIEW):
    return cv2.warpPerspective(image, homography, image.shape[1::-1], flags=cv2.INTER_CUBIC, borderValue=128)


def corner_error(found, truth=VIEW, width=400, height=300):
    corners = np.array([[[0, 0], [width, 0], [0, height], [width, height]]], float)
    moved = [cv2.perspectiveTransform(corners, np.reshape(matrix, (3, 3))) for matrix in (found, truth)]
    return np.linalg.norm(moved[0] - moved[1], axis=2).mean()


def room(view, width=400, height=300):
    """Two walls and a floor, from the `view`th place along an arc. The focal length is 1.2 widths."""
    angle = 0.45 + 0.11 * view
    centre = np.array([7 * np.cos(angle), 7 * np.sin(angle), 3 + 0.3 * (view % 2)])
    forward = np.array([0, 0, 0.7]) - centre
    right = np.cross(forward, [0, 0, 1])
    axes = np.array([right, np.cross(forward, right), forward])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    x, y = np.meshgrid(np.arange(width) - (width - 1) / 2, np.arange(height) - (height - 1) / 2)
    rays = np.stack([x, y, np.full_like(x, 1.2 * width)], axis=2) @ axes
    depths = np.where(rays < 0, -centre / np.minimum(rays, -1e-9), np.inf)
    points = (centre + rays * depths.min(axis=2, keepdims=True)).astype(np.float32) * 55
    image = np.zeros((height, width), np.uint8)
    for wall in range(3):
        seen = cv2.remap(
            texture(500, 500, wall), points[..., wall - 1], points[..., wall - 2], cv2.INTER_CUBIC
        )
        image = np.where(depths.argmin(axis=2) == wall, seen, image)
    return image


def save(path, image, *settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image, settings)[1].tobytes())
    return path
