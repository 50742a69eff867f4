"""cudasift.ray, on a real cluster of two nodes on loopback."""

import itertools
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import PIL.Image
import pytest
from scenes import room, save, texture

import cudasift

os.environ |= {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
ray = pytest.importorskip("ray")
arrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")
sift = pytest.importorskip("cudasift.ray")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    from ray.cluster_utils import Cluster

    nodes = Cluster()
    for _ in range(2):
        nodes.add_node(
            num_cpus=2,
            num_gpus=0,
            node_ip_address="127.0.0.1",
            include_dashboard=False,
            object_store_memory=200_000_000,
        )
    ray.init(address=nodes.address, _node_ip_address="127.0.0.1")
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
    yield
    ray.shutdown()
    nodes.shutdown()


def test_the_result_equals_one_process_and_colmap_maps_it(tmp_path):
    pycolmap = pytest.importorskip("pycolmap")
    images = {f"{view}.png": room(view / 2) for view in range(10)}
    for name, image in images.items():
        save(tmp_path / "photos" / name, image)
    (tmp_path / "photos/bad.png").write_text("damaged")
    names = [*images, "bad.png"]
    assert list(sift.extract_images(tmp_path / "photos", names, tmp_path / "features", "fast")) == ["bad.png"]
    sift.match_pairs(tmp_path / "features", itertools.combinations(names, 2), tmp_path / "matches")

    alone = {name: cudasift.extract(image, device="cpu") for name, image in images.items()}
    rows = parquet.read_table(tmp_path / "matches").to_pylist()
    assert len(rows) == 45
    for row in rows:
        assert row["pairs"] == cudasift.match(alone[row["a"]], alone[row["b"]], max_distance=0.6858).tobytes()

    sift.to_colmap(
        tmp_path / "photos",
        tmp_path / "features",
        tmp_path / "matches",
        tmp_path / "d.db",
        single_camera=True,
    )
    assert (
        pycolmap.incremental_mapping(tmp_path / "d.db", tmp_path / "photos", tmp_path / "sparse")[
            0
        ].num_reg_images()
        == 10
    )
    with pytest.raises(FileExistsError):
        sift.extract_images(tmp_path / "photos", names, tmp_path / "features")


def test_photos_are_read_as_the_programs_read_them(tmp_path):
    grey = texture(160, 120)
    photos = tmp_path / "photos"
    save(photos / "8 in 16.png", grey.astype(np.uint16))
    save(photos / "16.pgm", grey.astype(np.uint16) * 257)
    save(photos / "floats.tif", grey / np.float32(255))
    for tag, compression in itertools.product(range(1, 9), ("raw", "tiff_lzw")):
        PIL.Image.fromarray(grey).save(
            photos / f"{tag} {compression}.tif", tiffinfo={0x112: tag}, compression=compression
        )
    names = [file.relative_to(photos) for file in photos.iterdir()]
    assert sift.extract_images(photos, names, tmp_path / "features", "fast") == {}
    expected = cudasift.extract(grey, device="cpu").descriptors.tobytes()
    found = sift.read_features(tmp_path / "features")
    assert {name for name, features in found if features.descriptors.tobytes() == expected} == set(
        map(str, names)
    )


def test_200_megapixels_are_read_and_a_header_past_the_limit_is_not(tmp_path):
    save(tmp_path / "aerial.png", np.zeros((12500, 16000), np.uint8))
    (tmp_path / "huge.pgm").write_bytes(b"P5 30000 30000 255 ")
    skipped = sift.extract_images(tmp_path, ["aerial.png", "huge.pgm"], tmp_path / "features", "fast")
    assert list(skipped) == ["huge.pgm"]
    assert "too large at 30000 x 30000" in skipped["huge.pgm"]


def test_folders_of_format_1_open_and_others_are_refused(tmp_path):
    def folder(name, /, **columns):
        (tmp_path / name).mkdir()
        parquet.write_table(arrow.Table.from_pylist([columns]), tmp_path / name / "0.parquet")
        return tmp_path / name

    keypoints, descriptors = np.arange(10, dtype="<f4").tobytes(), bytes(range(128))
    row = {
        "name": "a.jpg",
        "error": None,
        "width": 4,
        "height": 3,
        "keypoints": keypoints,
        "descriptors": descriptors,
    }
    ((name, features),) = sift.read_features(folder("1", format=1, **row))
    assert (name, features.xy.tolist(), features.rank.tolist()) == ("a.jpg", [[0, 1]], [9])
    assert features.descriptors.tobytes() == descriptors
    with pytest.raises(ValueError, match="later version"):
        list(sift.read_features(folder("2", format=2)))
    with pytest.raises(ValueError, match="does not hold cudasift's features"):
        list(sift.read_features(folder("other", price=3)))


def test_a_worker_that_is_killed_midway_changes_nothing(tmp_path):
    """One photo is a pipe at first, so the worker that reaches it waits there to be killed."""
    import psutil

    images = {f"{view:02}.png": room(view / 5) for view in range(24)}
    for name, image in images.items():
        save(tmp_path / name, image)
    trap = tmp_path / "19.png"
    trap.rename(tmp_path / "real")
    os.mkfifo(trap)

    def kill_the_reader():
        with trap.open("wb"):
            assert not list((tmp_path / "features").glob("*.parquet"))
            (tmp_path / "real").rename(trap)
            workers = [
                child
                for child in psutil.Process().children(recursive=True)
                if "ExtractActor" in " ".join(child.cmdline())
            ]
            for worker in workers:
                worker.send_signal(signal.SIGKILL)
            psutil.wait_procs(workers, timeout=10)
        return len(workers)

    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill_the_reader)
        assert sift.extract_images(tmp_path, images, tmp_path / "features", "fast") == {}
        assert killed.result() > 0
    found = sorted(sift.read_features(tmp_path / "features"), key=lambda item: item[0])
    assert [name for name, _ in found] == list(images)
    for name, features in found:
        alone = cudasift.extract(images[name], device="cpu")
        assert np.array_equal(features.xy, alone.xy)
        assert np.array_equal(features.descriptors, alone.descriptors)
