"""Many photos on many machines, with Ray. It needs the extra `ray`.

    cudasift.ray.make_colmap_database("/data/photos", "database.db", pairs="similar")

Every node must see the photos under the same path. There is an actor for each GPU of the cluster, or for each
node if it has none; `actors` sets another number. Each uses its share of its node's cores, but reserves none.
Ray restarts a lost one up to three times, and repeats its calls. A call has one photo, or screens up to
2000 x 2000 photos, or matches up to 512 pairs; on CPUs 200 x 200, and 64.

make_colmap_database only schedules the pieces of the collection library, so its rows are sift_colmap's.

extract_images, match_pairs and to_colmap do the job in three steps, through Parquet folders. A step that
fails leaves its folder empty. Bytes are little-endian, and each folder has a column `format` that is 1.
The first release's folders lack the columns marked (1), and all of 1.0's those marked (2). They still open.

features:
    name, width, height: of the photo
    error: why it could not be used, or null
    keypoints: N x 10 float32: x, y, scale, angle, response, shape, rank; in the stored raster
    descriptors: N x 128 uint8
    frames (1): N x 6 float32: the keypoints as COLMAP stores them
    focal_length, norm (1): in pixels, from EXIF, or 0; "root_sift" or "l2"
    file_digest, pixel_digest (2): by which a later sift_colmap tells whether the photo has changed

matches:
    a, b: the names, in rising order
    pairs, inliers: M x 2 int32, and a byte for each
    fundamental, homography, planar: 9 numbers or null, in our pixels; whether the second explains the pair
    verified, configuration, F, E, H, qvec, tvec (1): the row of COLMAP's two_view_geometries, in its pixels
"""

from pathlib import Path
from typing import Any

from .. import _core
from .._collection import CollectionSummary, Listener, Progress
from ._pool import Pool
from ._steps import extract_images, match_pairs, to_colmap
from ._store import Folder, read_features

__all__ = ["extract_images", "make_colmap_database", "match_pairs", "read_features", "to_colmap"]


def make_colmap_database(
    image_dir: Folder,
    database: Folder,
    *,
    actors: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> CollectionSummary:
    """As cudasift.make_colmap_database, with extraction, screening and matching on the cluster. The calling
    process writes the database. The actors take the place of the options `device` and `threads`."""
    if chosen := sorted({"device", "threads"} & options.keys()):
        raise TypeError(f"Ray chooses the {chosen[0]}: give `actors` instead")
    options["device"] = "cpu" if _core.why_no_gpu() else "auto"  # for the little that is not spread
    for name in ("masks", "camera_mask", "frames"):  # an actor has another working folder
        if options.get(name):
            options[name] = Path(options[name]).absolute()
    listener = Listener(progress)
    with Pool(actors, {}) as pool:
        fields = _core.make_remote_database(
            image_dir and Path(image_dir).absolute(), database, options, listener, pool
        )
        return listener.summary(
            fields | {"devices": f"{len(pool)} Ray actors on {'GPUs' if pool.gpus else 'CPUs'}"}
        )
