"""Life beside PyTorch, CuPy and JAX, and in an interactive session."""

import os
import signal
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from scenes import texture, warp

import cudasift

IMAGE = texture()


def test_cuda_without_an_index_is_the_current_gpu(monkeypatch):
    """No machine has these GPUs, so the error shows which was asked for."""
    current = [0]
    cuda = SimpleNamespace(is_initialized=lambda: True, current_device=lambda: current[0])
    native = SimpleNamespace(_cuda_getCurrentRawStream=lambda gpu: 0)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda, _C=native))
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


def verified(extractor, matcher, first, second):
    a, b = extractor.extract_batch([first, second])
    matches = matcher.match(a, b)
    return a, matches, matcher.verify(matches)


def values_of(features, matches, geometry):
    arrays = features.xy, features.descriptors, matches.pairs, geometry.inliers, geometry.matrix
    return [array.tolist() for array in arrays], features.to("cpu").xy.tolist(), geometry.inlier_count


@pytest.mark.parametrize("mode", ["global", "thread_local", "relaxed"])
def test_a_torch_graph_gives_the_results_of_each_replays_pixels(gpu, mode):
    torch = pytest.importorskip("torch")
    first, second = (torch.zeros(IMAGE.shape, dtype=torch.uint8, device="cuda") for _ in range(2))
    extractor, matcher, graph = cudasift.Extractor(), cudasift.Matcher(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode=mode):
        results = verified(extractor, matcher, first, second.clone())
        padded, count = results[0].padded()
        valid = torch.arange(len(padded.descriptors), device="cuda") < count
        total = (padded.descriptors * valid[:, None]).sum()
    for seed in range(1, 5):
        image = texture(seed=seed)
        image[: 30 * seed] = 0
        expected = verified(extractor, matcher, image, warp(image))
        first.copy_(torch.asarray(image))
        second.copy_(torch.asarray(warp(image)))
        torch.cuda._sleep(20_000_000)
        graph.replay()
        assert values_of(*results) == values_of(*expected)
        assert (int(count), int(total)) == (len(expected[0]), expected[0].descriptors.sum())
        extractor, matcher = cudasift.Extractor(), cudasift.Matcher()  # the graph outlives the first ones


def test_a_torch_graph_tracks_as_plain_calls_do(gpu):
    torch = pytest.importorskip("torch")
    frames = [IMAGE[:, 2 * i : 2 * i - 20] for i in range(6)]
    frame, graph = torch.asarray(frames[0].copy(), device="cuda"), torch.cuda.CUDAGraph()
    plain, tracker = cudasift.Tracker(), cudasift.Tracker()
    with torch.cuda.graph(graph):
        captured = tracker.track(frame)
    for i, pixels in enumerate(frames):
        frame.copy_(torch.asarray(pixels.copy()))
        if i != 3:
            graph.replay()
        found, expected = tracker.track(frame) if i == 3 else captured, plain.track(pixels)
        assert (found.ids.tolist(), found.xy.tolist()) == (expected.ids.tolist(), expected.xy.tolist())
        assert found.ages.max() == i


def test_a_cupy_graph_takes_the_short_way(gpu):
    cupy = pytest.importorskip("cupy")
    image = cupy.zeros(IMAGE.shape, np.uint8)
    with cupy.cuda.Stream() as stream:
        stream.begin_capture()
        features = cudasift.extract(image)
        graph = stream.end_capture()
        for pixels in (IMAGE, texture(seed=2)):
            image.set(pixels)
            graph.launch()
            assert features.descriptors.tolist() == cudasift.extract(pixels).descriptors.tolist()


def test_what_a_graph_cannot_take_is_refused_and_the_capture_goes_on(gpu):
    torch = pytest.importorskip("torch")
    image, graph = torch.asarray(IMAGE, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        features = cudasift.extract(image)
        for call, words in (
            (lambda: cudasift.extract(IMAGE), "cannot capture pixels in pageable memory"),
            (lambda: cudasift.match_images(image, image), "cannot capture image matching"),
            (lambda: cudasift.extract(image, device="cpu"), "cannot capture this call"),
            (lambda: cudasift.match(features, features), "has not run yet"),
            (lambda: len(features), "has not run yet"),
        ):
            with pytest.raises(ValueError, match=words):
                call()
    graph.replay()
    assert features.xy.tolist() == cudasift.extract(IMAGE).xy.tolist()


@pytest.mark.parametrize("on_another_thread", [False, True])
def test_dropping_results_and_workers_breaks_no_capture(gpu, on_another_thread):
    torch = pytest.importorskip("torch")
    image, counter = torch.asarray(IMAGE, device="cuda"), torch.zeros(1, device="cuda")
    held = [cudasift.Extractor(), cudasift.Matcher()]
    held += [held[0].extract(image).xy for _ in range(20)] + list(verified(*held, image, image))
    graph, dropper = torch.cuda.CUDAGraph(), threading.Thread(target=held.clear)
    with torch.cuda.graph(graph):
        counter += 1
        if on_another_thread:
            dropper.start()
            dropper.join()
        held.clear()
        counter += 1
    graph.replay()
    assert int(counter) == 2


def test_a_dropped_result_is_still_read_rightly_while_another_stream_is_captured(gpu):
    torch = pytest.importorskip("torch")
    extractor, side, graph = cudasift.Extractor(), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    image, other = torch.asarray(IMAGE, device="cuda"), texture(seed=2)
    expected = extractor.extract(IMAGE).descriptors.tolist()
    held = [extractor.extract(image).descriptors for _ in range(16)]
    copies = [torch.empty_like(descriptors) for descriptors in held]
    with torch.cuda.graph(graph, capture_error_mode="relaxed"):
        image += 0
        with torch.cuda.stream(side):
            torch.cuda._sleep(200_000_000)
            for copy in copies:
                copy.copy_(held.pop())
        with torch.cuda.stream(torch.cuda.default_stream()):
            held = [extractor.extract(other) for _ in range(16)]
    side.synchronize()
    assert all(copy.tolist() == expected for copy in copies)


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
