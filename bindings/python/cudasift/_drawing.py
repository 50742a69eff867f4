"""A picture of matches. It needs Pillow."""

from typing import TYPE_CHECKING

import numpy as np

from . import _arrays, _checks
from ._arrays import Array
from ._features import Features
from ._image import Image, as_rows_of_pixels
from ._results import Geometry, Matches, pairs_of

if TYPE_CHECKING:
    import PIL.Image

_INLIER = (0, 230, 60)
_OUTLIER = (255, 40, 40)


def _picture(image: Image | Array) -> "PIL.Image.Image":
    """In 8-bit RGB, at the size that keypoints refer to. Deeper pixels are stretched to be seen."""
    import PIL.Image

    if not isinstance(image, Image):
        image = Image(image)
    pixels = np.atleast_3d(_arrays.on_host(as_rows_of_pixels(image.pixels)))
    if pixels.dtype.kind not in "biuf":
        raise TypeError(f"expected an array of numbers, not of {pixels.dtype}")
    if pixels.shape[2:] not in ((1,), (3,), (4,)) or pixels.size == 0:
        raise ValueError(f"the image must be H x W, or H x W x 1, 3 or 4, not {pixels.shape}")
    pixels = pixels[
        ..., [0, 0, 0] if pixels.shape[2] == 1 else [2, 1, 0] if image.channels == "bgr" else [0, 1, 2]
    ]
    if pixels.dtype != np.uint8:
        finite = np.isfinite(pixels)
        low, high = np.percentile(pixels[finite].astype(float), (0.1, 99.9)) if finite.any() else (0, 1)
        pixels = np.where(finite, np.interp(pixels, (low, high), (0.5, 255)), 0).astype(np.uint8)
    picture = PIL.Image.fromarray(pixels)
    return picture.resize((image.resized_width, image.resized_height)) if image.resized_width else picture


def draw_matches(
    image_a: Image | Array,
    a: Features,
    image_b: Image | Array,
    b: Features,
    matches: Matches | Array,
    inliers: Geometry | Array | None = None,
    *,
    max_lines: int = 300,
) -> "PIL.Image.Image":
    """The two images side by side, with a line for each match: green, or red where `inliers` is False. Of
    more than `max_lines` matches an even sample is drawn; 0 draws all.

    It returns Pillow's image, which a notebook shows, and which has `save` and `show`.
    """
    import PIL.Image
    import PIL.ImageDraw

    pairs = pairs_of(matches, _checks.instance("a", a, Features), _checks.instance("b", b, Features))
    good = np.ones(len(pairs), bool)
    if inliers is not None:
        good = _arrays.on_host(inliers.inliers if isinstance(inliers, Geometry) else inliers).ravel() != 0
        if len(good) != len(pairs):
            raise ValueError(
                f"inliers must have a bool for each of the {len(pairs)} matches, not {len(good)}"
            )
    count = min(len(pairs), _checks.integer("max_lines", max_lines, 0) or len(pairs))
    shown = np.linspace(0, len(pairs) - 1, count).round().astype(int)

    left, right = _picture(image_a), _picture(image_b)
    canvas = PIL.Image.new("RGB", (left.width + right.width, max(left.height, right.height)))
    canvas.paste(left)
    canvas.paste(right, (left.width, 0))
    starts = _arrays.on_host(a.xy)[pairs[:, 0]].round()
    ends = _arrays.on_host(b.xy)[pairs[:, 1]].round() + np.array([left.width, 0])
    pen = PIL.ImageDraw.Draw(canvas)
    width = 1 + canvas.width // 2000  # a large picture is shrunk to be shown
    for i in sorted(shown, key=lambda i: good[i]):  # inliers on top
        colour = _INLIER if good[i] else _OUTLIER
        pen.line([*starts[i].tolist(), *ends[i].tolist()], colour, width)
        for centre in (starts[i], ends[i]):
            pen.ellipse([*(centre - 2 * width).tolist(), *(centre + 2 * width).tolist()], colour)
    return canvas
