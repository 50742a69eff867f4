"""Hands features to PyTorch in the forms that LightGlue and kornia take. On a GPU they never leave it."""

import torch

import cudasift


def extract(image: torch.Tensor) -> cudasift.Features:
    """LightGlue's weights for SIFT were trained on RootSIFT from Lowe's recipe."""
    return cudasift.extract(image, 4096, "standard", norm="root_sift", descriptors="bytes_and_floats")


def to_lightglue(features: cudasift.Features, image: torch.Tensor) -> dict[str, torch.Tensor]:
    """For `LightGlue(features="sift")({"image0": ..., "image1": ...})`. Its scales are OpenCV's sizes."""
    values = {
        "keypoints": features.xy,
        "descriptors": features.float_descriptors,
        "scales": 2 * features.scale,
        "oris": features.angle,
        "image_size": (image.shape[1], image.shape[0]),
    }
    return {
        name: torch.as_tensor(value, dtype=torch.float32, device=image.device)[None]
        for name, value in values.items()
    }


def to_kornia(features: cudasift.Features) -> tuple[torch.Tensor, torch.Tensor]:
    """Local affine frames, 1 x N x 2 x 3, of half the descriptor's width in radius; and descriptors."""
    xy, scale, angle, shape = map(
        torch.as_tensor, (features.xy, features.scale, features.angle, features.shape)
    )
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).reshape(-1, 2, 2)
    frames = torch.cat([6 * scale[:, None, None] * shape @ turn, xy[:, :, None]], dim=2)
    return frames[None], torch.as_tensor(features.float_descriptors)[None]
