"""PyTorch's and CuPy's arrays on the GPU."""

import gc
import runpy
from pathlib import Path

import numpy as np
import pytest
from scenes import corner_error, texture, warp

import cudasift

IMAGE = texture()


@pytest.fixture
def torch(gpu):
    return pytest.importorskip("torch")


@pytest.fixture(params=["torch", "cupy"])
def library(request, gpu):
    return pytest.importorskip(request.param)


def upload(library, array):
    return library.asarray(array, **({"device": "cuda"} if library.__name__ == "torch" else {}))


def test_the_short_way_stays_on_the_gpu(library):
    a, b = (cudasift.extract(upload(library, image)) for image in (IMAGE, warp(IMAGE)))
    pairs = cudasift.match(a, b)
    homography, inliers = cudasift.find_homography(a.xy[pairs[:, 0]], b.xy[pairs[:, 1]])
    assert corner_error(homography) < 0.3
    assert all(array.__dlpack_device__() == (2, 0) for array in (a.xy, a.descriptors, pairs, inliers))
    assert int(inliers.sum()) > 0.9 * len(pairs)
    expected = cudasift.extract(IMAGE)
    for name in ("xy", "scale", "shape", "descriptors"):
        assert getattr(a, name).tolist() == getattr(expected, name).tolist()
    assert cudasift.extract(upload(library, IMAGE * 0)).xy.shape == (0, 2)


def test_views_on_the_gpu_equal_those_on_the_host(library):
    resident = upload(library, IMAGE)
    for view in (lambda x: x[3:, 5:], lambda x: x[:, ::2], lambda x: x.T):
        found = cudasift.extract(view(resident), mask=view(resident > 100)).to("cpu")
        assert np.array_equal(
            found.descriptors, cudasift.extract(view(IMAGE), mask=view(IMAGE > 100)).descriptors
        )


def test_nothing_is_copied_and_a_tensor_keeps_its_memory(torch):
    resident, uploading = cudasift.Extractor(), cudasift.Extractor()
    features, expected = resident.extract(upload(torch, IMAGE)), uploading.extract(IMAGE)
    assert resident.scratch_bytes < uploading.scratch_bytes
    descriptors = features.descriptors
    assert descriptors.data_ptr() == features.to(0, torch).descriptors.data_ptr()
    del features
    gc.collect()
    for seed in range(2, 8):
        resident.extract(texture(seed=seed))
    assert descriptors.tolist() == expected.descriptors.tolist()


@pytest.mark.parametrize("shares_stream", [False, True])
def test_work_is_ordered_with_the_callers_stream(torch, shares_stream):
    extractor, stream = cudasift.Extractor(), torch.cuda.Stream()
    source = upload(torch, IMAGE)
    expected = extractor.extract(IMAGE).descriptors
    if shares_stream:
        extractor.stream = stream.cuda_stream
    for _ in range(3):
        image = torch.zeros_like(source)
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(50_000_000)
            image.copy_(source)
            assert extractor.extract(image, wait=False).descriptors.tolist() == expected.tolist()


def test_the_lightglue_sample_gives_its_forms(device):
    torch = pytest.importorskip("torch")
    sample = runpy.run_path(str(Path(__file__).parents[2] / "samples/to_lightglue.py"))
    image = torch.asarray(IMAGE, device="cpu" if device == "cpu" else "cuda")
    features = sample["extract"](image)
    count = len(features)
    shapes = {name: tuple(value.shape) for name, value in sample["to_lightglue"](features, image).items()}
    assert shapes == {
        "keypoints": (1, count, 2),
        "descriptors": (1, count, 128),
        "scales": (1, count),
        "oris": (1, count),
        "image_size": (1, 2),
    }
    frames, descriptors = sample["to_kornia"](features)
    assert (frames.shape, frames.device, descriptors.shape) == (
        (1, count, 2, 3),
        image.device,
        (1, count, 128),
    )
    assert frames[0, :, :, :2].det().sqrt().tolist() == pytest.approx((6 * features.scale).tolist(), rel=1e-3)
