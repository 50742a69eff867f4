"""The black level, the automatic range, and the warning for an image that the defaults leave flat."""

import numpy as np
import pytest
from scenes import texture

import cudasift

IMAGE = texture()
DEEP = IMAGE.astype(np.uint16)
FLAT = {"12 bits": DEEP * 16, "thermal": DEEP * 4 + 29000, "radiance": IMAGE.astype(np.float32) * 1e-5}

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("kind", FLAT)
def test_a_flat_image_gets_a_warning_whose_remedy_works(kind, device):
    with pytest.warns(UserWarning, match="nearly flat.*auto_range") as caught:
        cudasift.extract(FLAT[kind], device=device)
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="nearly flat"):
        cudasift.Extractor(device=device).extract_batch([FLAT[kind]], wait=False)
    plain = cudasift.extract(IMAGE, device=device)
    found = cudasift.extract(cudasift.auto_range(FLAT[kind]), device=device)
    assert len(cudasift.match(plain, found)) > 0.9 * len(plain)


def test_a_stated_or_fitting_range_gets_no_warning(device):
    plain = cudasift.extract(IMAGE, device=device)
    for image in (DEEP * 257, cudasift.Image(FLAT["thermal"], black=29000, white=30020)):
        assert np.array_equal(cudasift.extract(image, device=device).descriptors, plain.descriptors)
    assert len(cudasift.extract(np.zeros((50, 50), np.float32), device=device)) == 0


def test_a_tensor_on_the_gpu_is_looked_at_once(gpu, monkeypatch):
    tensor = pytest.importorskip("torch").as_tensor(FLAT["radiance"], device="cuda")
    ranges = [cudasift.auto_range(image) for image in (tensor, FLAT["radiance"])]
    assert (ranges[0].black, ranges[0].white) == (ranges[1].black, ranges[1].white)
    extractor = cudasift.Extractor(device=gpu)
    extractor.extract(tensor, wait=False)
    with pytest.warns(UserWarning, match="nearly flat"):
        extractor.extract(tensor)
    monkeypatch.delattr(cudasift._core, "narrow_range")
    extractor.extract(tensor)
