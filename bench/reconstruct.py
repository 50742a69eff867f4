#!/usr/bin/env python3
"""Runs sift_colmap and COLMAP's mapper on a folder, and scores the largest model against the true cameras.

    reconstruct.py PHOTOS [FLAG...]    NAME.P beside each photo holds its 3 x 4 projection matrix
    reconstruct.py rendered [FLAG...]  the means over three rendered rooms, whose points are known too

The flags are sift_colmap's, which must be on the PATH. The mapper gets the true calibration.
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pycolmap
import rendered
from poses import Pose, camera_of


def reconstruct(photos: Path, flags: list[str]) -> Any:
    with tempfile.TemporaryDirectory() as work:
        file = Path(work) / "database.db"
        subprocess.run(["sift_colmap", photos, file, *flags], check=True, capture_output=True)
        with pycolmap.Database.open(file) as database:
            for image in database.read_all_images():
                k = camera_of(photos / image.name)[0]
                camera = database.read_camera(image.camera_id)
                camera.model = "PINHOLE"
                camera.params = [k[0, 0], k[1, 1], k[0, 2] + 0.5, k[1, 2] + 0.5]
                camera.has_prior_focal_length = True
                database.update_camera(camera)
        pycolmap.set_random_seed(0)
        options = pycolmap.IncrementalPipelineOptions(
            num_threads=1, random_seed=0, min_model_size=2, ba_refine_focal_length=False
        )
        models = pycolmap.incremental_mapping(file, photos, work, options)
    if not models:
        sys.exit(f"{photos} gives no model")
    return max(models.values(), key=lambda model: model.num_reg_images())


def poses_of(model: Any, photos: Path) -> dict[int, tuple[Pose, Pose]]:
    """The estimated and the true pose of each registered image."""
    poses = {}
    for number in model.reg_image_ids():
        image = model.images[number]
        estimate = image.cam_from_world()
        poses[number] = (
            Pose(estimate.rotation.matrix(), estimate.translation),
            camera_of(photos / image.name)[1],
        )
    return poses


def score(model: Any, photos: Path) -> dict[str, float]:
    model.update_point_3d_errors()
    errors = [
        b.seen_from(a).degrees_from(true_b.seen_from(true_a))
        for (a, true_a), (b, true_b) in itertools.combinations(poses_of(model, photos).values(), 2)
    ]
    return {
        "images": model.num_reg_images(),
        "points": model.num_points3D(),
        "error px": model.compute_mean_reprojection_error(),
        "degrees": float(np.mean(errors)),
    }


def score_room(model: Any, photos: Path) -> dict[str, float]:
    """Moves the model onto the room, by where its observations truly lie, and measures what is left."""
    poses = poses_of(model, photos)
    points = np.array([point.xyz for point in model.points3D.values()])
    truths = []
    for point in model.points3D.values():
        seen = [
            (e.image_id, model.images[e.image_id].points2D[e.point2D_idx].xy - 0.5)
            for e in point.track.elements
        ]
        truths.append(np.mean([rendered.cast(poses[number][1], xy)[0] for number, xy in seen], axis=0))
    onto = pycolmap.estimate_sim3d(points, np.array(truths))
    off_centre = [np.linalg.norm(onto * estimate.centre - truth.centre) for estimate, truth in poses.values()]
    return {
        "points off the walls mm": 1000 * float(np.abs(onto * points).min(axis=1).mean()),
        "cameras off mm": 1000 * float(np.mean(off_centre)),
    }


def main(photos: str, *flags: str) -> None:
    pycolmap.logging.minloglevel = 2
    rows = []
    if photos != "rendered":
        rows.append(score(reconstruct(Path(photos), list(flags)), Path(photos)))
    for seed in range(3 if photos == "rendered" else 0):
        with tempfile.TemporaryDirectory() as work:
            rendered.render_room(Path(work), seed)
            model = reconstruct(Path(work), list(flags))
            rows.append(score(model, Path(work)) | score_room(model, Path(work)))
    print(", ".join(f"{name} {np.mean([row[name] for row in rows]):.5g}" for name in rows[0]))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
