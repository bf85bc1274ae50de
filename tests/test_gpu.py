"""What only a GPU can show. Where there is one, all other tests run their networks on it too."""

import numpy as np
import pytest
import torch

from projects import CLASSES
from segfuse.errors import SegfuseError
from segfuse.networks.card import Card
from segfuse.networks.catalogue import NETWORKS
from segfuse.networks.segmenter import Segmenter
from teaching import MEAN, STD, as_input, up

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("name", NETWORKS)
def test_full_precision_gives_what_the_cpu_gives(lesson, name):
    torch.manual_seed(0)
    segmenter = Segmenter(Card(network=name, classes=CLASSES))
    images = torch.tensor(np.array(lesson.images[:2]))
    with torch.no_grad():
        for _ in range(50):  # so that batch norm keeps random weights in a useful range
            segmenter(images)
    (lesson.folder / "model").write_bytes(segmenter.checkpoint())
    network, aligned = segmenter.network.cpu().eval(), segmenter.card.procedure.align_corners
    lesson.images = lesson.images[:2]
    (lesson.folder / "images/02.png").unlink()
    for image, (_, softmax) in zip(
        lesson.images, lesson.predict({"checkpoint": "model"}), strict=True
    ):
        with torch.no_grad():
            expected = up(network(as_input(image, MEAN, STD)), image, aligned).softmax(1)[0]
        assert np.abs(softmax - 255 * expected.numpy()).max() < 0.6


@pytest.fixture
def one_gigabyte():
    torch.cuda.empty_cache()
    limit = torch.cuda.memory_reserved() + 1e9
    torch.cuda.set_per_process_memory_fraction(limit / torch.cuda.mem_get_info()[1])
    yield
    torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.usefixtures("one_gigabyte")
def test_running_out_of_memory_halves_the_batch(lesson, caplog):
    def teacher(megabytes):
        return {"factory": "nets:greedy", "arguments": {"megabytes": megabytes}, "batch": 8}

    lesson.draw(*[(20, 30)] * 11)
    lesson.check(teacher(400), lambda image: as_input(image).softmax(1))
    assert [m[-1] for m in caplog.messages if "batches" in m] == ["4", "2"]
    with pytest.raises(SegfuseError, match="Set a smaller `tile:`"):
        lesson.predict(teacher(2000))
