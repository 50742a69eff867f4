"""What a process does to the package: it forks, runs out of memory, fills its disk, or drops a stream."""

import contextlib
import gc
import os
import resource
import signal
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from scenes import texture, warp

import cudasift

IMAGE = texture(200, 150)


def in_a_child(work):
    """Whether `work` returns something true in a forked child."""
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            os._exit(0 if work() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def test_a_child_ends_and_its_parent_goes_on_after_threads_helped_with_an_upload(gpu):
    program = """
import os, signal, sys, numpy, cudasift
image = numpy.random.default_rng(1).integers(0, 256, (1500, 2000), numpy.uint8)
extractor = cudasift.Extractor()
expected = extractor.extract(image).xy
if (child := os.fork()) == 0:
    signal.alarm(60)
    sys.exit(len(cudasift.extract(image[:100]).xy) == 0)
assert os.waitpid(child, 0)[1] == 0
assert len(expected) > 0 and numpy.array_equal(extractor.extract(image).xy, expected)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", ["sift", "extractor", "matcher", "index"])
def test_a_child_can_use_what_other_threads_were_inside(kind):
    features = cudasift.extract(IMAGE, device="cpu")
    sift, extractor = cudasift.opencv.SIFT_create(), cudasift.Extractor(device="cpu")
    matcher, index = cudasift.Matcher(device="cpu"), cudasift.SimilarityIndex([features] * 8, device="cpu")
    work = {
        "sift": lambda: len(sift.detectAndCompute(IMAGE, None)[1]),
        "extractor": lambda: len(extractor.extract(IMAGE).xy),
        "matcher": lambda: len(matcher.match(features, features).pairs),
        "index": lambda: index.most_similar(3, progress=lambda _: extractor.scratch_bytes)[1].sum(),
    }[kind]
    expected, busy, done = work(), threading.Barrier(3), threading.Event()

    def repeat():
        busy.wait()
        while not done.is_set():
            work()

    threads = [threading.Thread(target=repeat) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        busy.wait()
        # Where the SIFT had a GPU, the child's is on the CPU, and may differ in a few features.
        assert all(in_a_child(lambda: work() == pytest.approx(expected, rel=0.03)) for _ in range(5))
    finally:
        done.set()
        for thread in threads:
            thread.join()


def test_a_progress_callback_may_fork():
    features, results = cudasift.extract(IMAGE, device="cpu"), []
    cudasift.SimilarityIndex([features] * 2, device="cpu").most_similar(
        1, progress=lambda _: results.append(in_a_child(lambda: len(cudasift.extract(IMAGE, device="cpu"))))
    )
    assert results
    assert all(results)


def test_a_child_that_has_lost_its_gpu_takes_the_cpu_for_auto_and_refuses_the_gpu(gpu):
    sift, matcher = cudasift.opencv.SIFT_create(), cudasift.opencv.BFMatcher()
    descriptors = sift.detectAndCompute(IMAGE, None)[1]
    assert cudasift.extract(IMAGE).device == 0

    def work():
        with pytest.raises(RuntimeError, match="spawn"):
            cudasift.extract(IMAGE, device=gpu)
        assert len(matcher.match(descriptors, sift.detectAndCompute(IMAGE, None)[1])) == len(descriptors)
        return cudasift.extract(IMAGE).device == "cpu" and "fork" in cudasift.why_no_gpu()

    assert in_a_child(work)


RUN_OUT_OF_MEMORY = """
import resource, sys, numpy as np, cudasift
rows = np.random.default_rng(0).integers(0, 80, (int(sys.argv[1]), 128), np.uint8)
features, matcher = cudasift.Features(np.zeros((len(rows), 2)), rows), cudasift.Matcher(device="cpu")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + int(sys.argv[2]), -1))
held = []
try:
    while True:
        held.append(matcher.match_batch([(features, features)] * 500))
except MemoryError:
    held.clear()
print(len(matcher.match(features, features)))
"""


@pytest.mark.parametrize(("rows", "spare_bytes"), [(1, 30_000_000), (20, 19_000_000), (20, 33_000_000)])
def test_running_out_of_memory_is_a_memory_error_and_the_matcher_still_works(rows, spare_bytes):
    command = [sys.executable, "-c", RUN_OUT_OF_MEMORY, str(rows), str(spare_bytes)]
    assert subprocess.check_output(command, text=True) == f"{rows}\n"


@contextlib.contextmanager
def disk_that_fills_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))  # Python ignores the signal
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_failed_save_leaves_what_was_there(tmp_path):
    features = cudasift.extract(IMAGE)
    features[:50].save(tmp_path / "old.npz")
    for name in ("old.npz", "new.npz"):
        with pytest.raises(OSError, match=name), disk_that_fills_at(20000):
            features.save(tmp_path / name)
    assert [file.name for file in tmp_path.iterdir()] == ["old.npz"]
    assert len(cudasift.Features.load(tmp_path / "old.npz")) == 50


def test_a_save_keeps_links_and_modes_and_writes_into_a_pipe(tmp_path):
    features, file, link = cudasift.extract(IMAGE, 20), tmp_path / "a.npz", tmp_path / "link.npz"
    features[:5].save(file)
    file.chmod(0o640)
    link.symlink_to(file)
    features.save(link)
    assert (link.is_symlink(), file.stat().st_mode & 0o777, len(cudasift.Features.load(file))) == (
        True,
        0o640,
        20,
    )

    source, sink = os.pipe()
    features.save(f"/dev/fd/{sink}")
    os.close(sink)
    with os.fdopen(source, "rb") as piped:
        file.write_bytes(piped.read())
    assert np.array_equal(cudasift.Features.load(file).xy, features.xy)


def test_a_full_disk_leaves_hlocs_files_as_they_were(tmp_path):
    features = {"a": cudasift.extract(IMAGE), "b": cudasift.extract(warp(IMAGE))}
    sizes, matches = dict.fromkeys(features, (200, 150)), cudasift.match(*features.values())
    for file, write in {
        tmp_path / "f.h5": lambda path, a, _: cudasift.hloc.write_features(path, {a: features[a]}, sizes),
        tmp_path / "m.h5": lambda path, a, b: cudasift.hloc.write_matches(
            path, {(a, b): matches[:0]}, features
        ),
    }.items():
        write(file, "a", "b")
        before = file.read_bytes()
        with pytest.raises(OSError, match=file.name), disk_that_fills_at(len(before) + 100):
            write(file, "b", "a")
        assert file.read_bytes() == before
        write(file, "b", "a")
        assert file.stat().st_size < 3 * len(before)  # the room that was left over is given back


@pytest.mark.parametrize(
    "members",
    [{"cuda_stream": 64}, {"ptr": 64}, {"__cuda_stream__": lambda _: (0, 64)}],
    ids="".join,
)
@pytest.mark.parametrize("kind", [cudasift.Extractor, cudasift.Matcher, cudasift.ImageMatcher])
def test_a_stream_object_is_held_until_another_is_given(kind, members):
    worker, stream = kind(device="cpu"), type("Stream", (), members)()
    worker.stream, held = stream, weakref.ref(stream)
    del stream
    with pytest.raises(TypeError, match="CUDA stream"):
        worker.stream = "side"
    worker.stream = 64  # its own address
    gc.collect()
    assert held() is not None
    worker.stream = 0
    assert held() is None


@pytest.mark.parametrize("library", ["cupy", "torch"])
@pytest.mark.parametrize("by_address", [False, True])
def test_a_stream_may_be_dropped_before_its_workers(gpu, library, by_address):
    side = pytest.importorskip(library).cuda.Stream()
    address = side.ptr if library == "cupy" else side.cuda_stream
    workers = extractor, matcher, images = cudasift.Extractor(), cudasift.Matcher(), cudasift.ImageMatcher()
    for worker in workers:
        worker.stream = address if by_address else side
        assert worker.stream == address
    if not by_address:
        side = None
    features = extractor.extract(IMAGE, wait=False)
    results = features, matcher.match(features, features), images.match(IMAGE, IMAGE)
    del side
    del worker, workers, extractor, matcher, images
    gc.collect()
    assert min(map(len, results)) > 100
