"""Life beside PyTorch, CuPy and JAX, and in an interactive session."""

import os
import signal
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from scenes import texture

import cudasift

IMAGE = texture()


def test_cuda_without_an_index_is_the_current_gpu(monkeypatch):
    """No machine has these GPUs, so the error shows which was asked for."""
    current = [0]
    cuda = SimpleNamespace(
        is_initialized=lambda: True, current_device=lambda: current[0], synchronize=lambda gpu: None
    )
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    if not cudasift.why_no_gpu():
        assert cudasift.extract(IMAGE, device="cuda").device == 0  # this extractor is kept
    for current[0] in (71, 72):
        for call in (
            cudasift.Extractor,
            cudasift.Matcher,
            lambda device: cudasift.extract(IMAGE, device=device),
        ):
            with pytest.raises(RuntimeError, match=f"GPU {current[0]} cannot be used"):
                call(device="cuda")


@pytest.mark.parametrize("recorded", [False, True])
def test_a_dropped_result_is_still_read_rightly_on_a_side_stream(gpu, recorded):
    torch = pytest.importorskip("torch")
    extractor, side = cudasift.Extractor(), torch.cuda.Stream()
    image, other = (torch.asarray(pixels, device="cuda") for pixels in (IMAGE, texture(seed=2)))
    expected = extractor.extract(IMAGE).descriptors.tolist()
    for _ in range(5):
        features = extractor.extract(image)
        if recorded:
            features.descriptors.record_stream(side)
        with torch.cuda.stream(side):
            torch.cuda._sleep(100_000_000)
            copy = features.descriptors.clone()
        del features
        for _ in range(20):
            assert len(extractor.extract(other).xy) > 0
        side.synchronize()
        assert copy.tolist() == expected


def test_the_memory_of_dropped_results_is_used_again(gpu):
    torch = pytest.importorskip("torch")
    extractor, image = cudasift.Extractor(), torch.asarray(IMAGE, device="cuda")
    assert len({extractor.extract(image).descriptors.data_ptr() for _ in range(200)}) <= 16


@pytest.mark.parametrize("work", ["extract", "match"])
def test_ctrl_c_ends_a_long_batch(work):
    """The signal comes as the library is first called. Most of the batch must then be left undone."""
    worker = (cudasift.Extractor if work == "extract" else cudasift.Matcher)(device="cpu", threads=1)
    core, given = worker._core, []

    def call(items, *rest):
        given.extend(items)
        sender = threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT))
        sender.start()
        found = getattr(core, work)(items, *rest)
        sender.join()
        return found

    worker._core = SimpleNamespace(**{work: call})
    features = cudasift.Features(np.zeros((2000, 2)), np.zeros((2000, 128), np.uint8))
    with pytest.raises(KeyboardInterrupt):
        getattr(worker, f"{work}_batch")([IMAGE if work == "extract" else (features, features)] * 300)
    assert 0 < len(given) <= 30


def test_a_batch_in_several_parts_keeps_its_order():
    images = [IMAGE[:, shift:] for shift in range(12)]
    extractor = cudasift.Extractor(device="cpu", max_features=50)
    assert sum(image.size for image in images) > cudasift._extractor._CPU_PIXELS
    for image, features in zip(images, extractor.extract_batch(images), strict=True):
        assert np.array_equal(features.xy, extractor.extract(image).xy)


@pytest.mark.parametrize("shape", [(0, 0), (0, 40), (40, 0), (0, 40, 3), (40, 0, 3)])
def test_an_image_without_pixels_is_a_value_error(device, shape):
    for pixels in (
        np.zeros(shape, np.uint8),
        np.zeros((50, 50, *shape[2:]), np.uint8)[: shape[0], : shape[1]],
    ):
        with pytest.raises(ValueError, match="it has no pixels"):
            cudasift.extract(pixels, device=device)


def test_arrays_without_rows_are_empty_features(device):
    none = cudasift.Features(np.zeros((0, 2)), np.zeros((0, 128), np.uint8), device=device)
    assert cudasift.match(none, cudasift.extract(IMAGE, device=device)).shape == (0, 2)


def test_a_gpu_array_of_another_library_reaches_the_host():
    class Foreign:
        def __dlpack_device__(self):
            return 2, 0

        def __array__(self, dtype=None, copy=None):
            return IMAGE

    assert np.array_equal(
        cudasift.extract(Foreign(), device="cpu").xy, cudasift.extract(IMAGE, device="cpu").xy
    )


def test_jax_arrays_serve_on_either_device(gpu, device, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    expected = cudasift.extract(IMAGE, mask=IMAGE > 100, device=device)
    found = cudasift.extract(jnp.asarray(IMAGE), mask=jnp.asarray(IMAGE > 100), device=device)
    assert np.array_equal(found.descriptors, expected.descriptors)
    assert np.array_equal(cudasift.Features(jnp.asarray(expected.xy)).xy, expected.xy)
