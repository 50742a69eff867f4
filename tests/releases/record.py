"""Writes VERSION.tar.gz beside this file: what later releases are tested against.

Run it once for each release, with that release's package, after scripts/run-tests:

    build/venv/bin/python tests/releases/record.py [CHECKOUT]

The archive has the release's headers and its test of the C API, and what it stored for three rendered photos:
a pickle, Ray's Parquet folders, a COLMAP database and COLMAP's text features. expected.npz has the arrays
that the release itself read from them.
"""

import itertools
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

import cudasift

HERE = Path(__file__).resolve().parent
FIELDS = ["xy", "scale", "angle", "response", "shape", "rank", "descriptors", "float_descriptors"]
NAMES = ["0.png", "1.png", "sub/é 2.png"]
FLAGS = ["--max-features", "200", "--device", "cpu"]


def arrays(owner, features):
    values = {f"{owner}:{field}": getattr(features, field) for field in FIELDS}
    return {name: value for name, value in values.items() if value is not None}


def store_parquet(folder):
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    import ray

    from cudasift import ray as sift

    ray.init(num_cpus=4, num_gpus=0, include_dashboard=False, _node_ip_address="127.0.0.1")
    damaged = folder / "photos/damaged.png"
    damaged.write_text("a row of the features then holds an error")
    sift.extract_images(folder / "photos", [*NAMES, damaged.name], folder / "features", max_features=200)
    sift.match_pairs(folder / "features", itertools.combinations(NAMES, 2), folder / "matches")
    damaged.unlink()
    ray.shutdown()
    return dict(sift.read_features(folder / "features"))


def store(checkout, folder):
    sys.path.append(str(HERE.parent / "support"))
    from scenes import room, save

    shutil.copytree(checkout / "include", folder / "include")
    for name in ("api_test.c", "harness.h"):
        shutil.copy(checkout / "tests/c" / name, folder)
    for view, name in enumerate(NAMES):
        save(folder / "photos" / name, room(view, 200, 150))
    programs = checkout / "build/bin"
    subprocess.run([programs / "sift_colmap", "photos", "database.db", *FLAGS], cwd=folder, check=True)
    subprocess.run(
        [programs / "sift_extract", "photos/0.png", "--out", "text", *FLAGS], cwd=folder, check=True
    )

    pickled = {
        kind: cudasift.extract(room(0, 200, 150), 20, "quality", descriptors=kind, device="cpu")
        for kind in ("bytes", "bytes_and_floats", "none")
    }
    options = cudasift.Extractor("precise", max_features=20, device="cpu").options
    (folder / "features.pickle").write_bytes(pickle.dumps(pickled))
    (folder / "options.pickle").write_bytes(pickle.dumps(options))
    expected = {}
    for owner, features in (pickled | store_parquet(folder)).items():
        expected |= arrays(owner, features)
    np.savez(folder / "expected.npz", **expected)


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        store(Path(sys.argv[1] if sys.argv[1:] else HERE.parents[1]).resolve(), Path(scratch))
        # In the default format CMake cannot read a name that its locale lacks.
        with tarfile.open(
            HERE / f"{cudasift.__version__}.tar.gz", "x:gz", format=tarfile.GNU_FORMAT
        ) as archive:
            for path in sorted(Path(scratch).iterdir()):
                archive.add(path, path.name, filter=anonymous)
