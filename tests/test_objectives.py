"""Each loss against its definition, and the network that a training starts from."""

from math import log
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import dirichlet

from learning import begun, course_of
from projects import CLASSES
from segfuse.data.classes import BUILT_IN
from segfuse.networks.card import Card
from segfuse.networks.segmenter import Segmenter
from segfuse.training.objectives.ensemble import EnD, EnD2
from segfuse.training.objectives.labels import CrossEntropy
from segfuse.training.recipe import Recipe
from segfuse.training.start import first_network
from segfuse.training.team import Team


def frame(height, width):
    image = Image.new("RGB", (width, height))
    return SimpleNamespace(shape=(height, width), digest="", read=lambda: image)


def course(labels=((0,),), **settings):
    labels = np.array(labels, np.uint8)
    source = SimpleNamespace(labels=lambda _: labels)
    return course_of(Recipe(**settings), [frame(*labels.shape)], source)


def one_pixel(objective):
    """Without the padding around it."""
    image, *maps = objective.sample(begun(objective).crop(0))
    return image[:1, :1], *(each[..., :1, :1] for each in maps)


def teacher(maps, has_class=(True,) * 3):
    maps = np.array(maps, np.uint8)
    maps = maps[:, None, None] if maps.ndim == 1 else maps
    return SimpleNamespace(softmax=lambda _: maps, has_class=has_class)


def soft_loss(objective, logits):
    """Of one pixel."""
    sample = one_pixel(objective)
    logits = torch.as_tensor(logits, dtype=torch.float32).view(1, -1, 1, 1)
    total, weight = objective.loss(lambda _: logits, [torch.tensor(a)[None] for a in sample])
    return total / weight


def test_end_on_paper():
    objective = EnD(course(), [teacher([255, 0, 0]), teacher([51, 102, 102])], 1)
    expected = -(0.6 * log(1 / 2) + 0.4 * log(1 / 4))
    assert soft_loss(objective, [log(2), 0, 0]).item() == pytest.approx(expected)


def test_end_with_a_temperature_on_paper():
    objective = EnD(course(), [teacher([160, 40, 10])], 2)  # the roots are as 4 to 2 to 1
    expected = -4 * (4 / 7 * log(1 / 2) + 3 / 7 * log(1 / 4))
    assert soft_loss(objective, [2 * log(2), 0, 0]).item() == pytest.approx(expected)


def test_a_teacher_has_no_say_on_a_class_that_it_lacks():
    blind = teacher([100, 100, 0], (True, True, False))
    _, mean, _ = one_pixel(EnD(course(), [teacher([0, 0, 200]), blind], 1))
    assert mean.ravel() == pytest.approx([1 / 8, 1 / 8, 3 / 4])


votes = st.lists(st.integers(0, 85), min_size=3, max_size=3).filter(any)


@given(
    st.lists(votes, min_size=1, max_size=4),
    st.lists(st.floats(-4, 6), min_size=3, max_size=3),
    st.sampled_from([1, 2.5]),
)
def test_end2_is_the_dirichlets_log_likelihood(maps, logits, temperature):
    tempered = np.array(maps) ** (1 / temperature)
    draws = 0.999 * tempered / tempered.sum(1, keepdims=True) + 0.001 / 3
    likelihood = dirichlet(np.exp(np.array(logits) / temperature)).logpdf(draws.T)
    found = soft_loss(EnD2(course(), [teacher(each) for each in maps], temperature), logits).item()
    assert found == pytest.approx(-(temperature**2) * np.mean(likelihood), rel=1e-3, abs=1e-2)


@pytest.mark.parametrize("logits", [[500.0, 499, -500], [-500.0, -500, -500]])
def test_end2_stays_finite(logits):
    logits = torch.tensor(logits, requires_grad=True)
    loss = soft_loss(EnD2(course(), [teacher([0, 255, 0])] * 2, 1), logits)
    loss.backward()
    assert loss.isfinite()
    assert logits.grad.isfinite().all()


@given(st.integers(0, 99))
def test_small_softmax_maps_are_cropped_as_the_labels_are(seed):
    small = np.random.default_rng(0).integers(3, size=(4, 5)).repeat(5, 0).repeat(5, 1)
    planned = course(small.repeat(4, 0).repeat(4, 1), crop=90, zoom=(0.6, 1.5), seed=seed)
    hard = begun(CrossEntropy(planned))
    soft = EnD(planned, [teacher(255 * (small == np.arange(3)[:, None, None]))], 1)
    (_, labels), (_, mean, weights) = hard.sample(hard.crop(0)), soft.sample(hard.crop(0))
    assert ((labels != 255) == weights).all()
    assert (mean.argmax(0) == labels)[labels != 255].mean() > 0.95


def hard_loss(labels, probabilities, steps=1, **settings):
    labels = np.array([labels], np.uint8)
    objective = begun(CrossEntropy(course(labels, **settings)))
    part = [None, torch.tensor(labels)[None]]
    for _ in range(steps):
        objective.preview([part], Team())
    logits = torch.tensor(probabilities).log().T[None, :, None]
    total, weight = objective.loss(lambda _: logits, part)
    return (total / weight).item(), objective.weights.tolist()


def test_class_balance_on_paper():
    loss, _ = hard_loss([0, 0, 0, 1, 255], [[0.5, 0.25, 0.25]] * 5, class_balance=1)
    common, rare = 3 / 0.751, 1 / 0.251
    assert loss == pytest.approx((common * log(2) + rare * log(4)) / (common + rare))


def test_the_released_class_balance_on_paper():
    labels = [0] * 8192 + [1] * 8191
    _, weights = hard_loss(labels, [[1.0] * 3] * len(labels), 2, class_balance="released", batch=2)
    assert weights == pytest.approx([1, 7, 7 * (0.9 * (0.9 + 0.7) + 0.7)])


def test_hard_pixels_on_paper():
    rows = [[p, 1 - p, 0.0] for p in (0.9, 0.25, 0.8, 0.5, 0.7, 0.6, 0.01, 0.01, 0.01, 0.01)]
    loss, _ = hard_loss([0] * 6 + [255] * 4, rows, class_balance=0, hard_pixels=0.2)
    assert loss == pytest.approx((log(4) + log(2)) / 2)


def settled(network, classes, images):
    torch.manual_seed(1)
    segmenter = Segmenter(Card(network=network, classes=classes))
    with torch.no_grad():
        for _ in range(30):  # so that batch norm keeps random weights in a useful range
            segmenter(images)
    return segmenter.eval()


@torch.no_grad()
def test_a_start_from_a_student_keeps_its_classes_by_name(tmp_path):
    images = torch.randint(256, (2, 40, 56, 3), dtype=torch.uint8)
    donor = settled("deeplabv2-mobilenetv2", CLASSES, images)
    (tmp_path / "model.safetensors").write_bytes(donor.checkpoint())
    recipe = Recipe(weights=tmp_path)
    heir = first_network(recipe, ("car", "new", "road"), recipe.weights).eval()
    assert torch.allclose(heir(images)[:, [0, 2]], donor(images)[:, [2, 0]], atol=1e-4)
    assert not torch.allclose(heir(images)[:, 1], donor(images)[:, 1], atol=1e-2)


def test_a_start_from_a_student_keeps_its_size(tmp_path):
    card = Card(network="deeplabv2-mobilenetv2", classes=CLASSES, size="64x48")
    (tmp_path / "model.safetensors").write_bytes(Segmenter(card).checkpoint())
    assert Recipe(weights=tmp_path).size == (64, 48)
    assert Recipe(weights=tmp_path, size=None).size is None


@torch.no_grad()
def test_a_start_from_a_released_checkpoint_keeps_its_preprocessing(tmp_path):
    images = torch.randint(256, (2, 40, 56, 3), dtype=torch.uint8)
    donor = settled("deeplabv3plus-mobilenetv2", BUILT_IN["cityscapes"], images)
    torch.save(donor.network.state_dict(), file := tmp_path / "source_only.pth")
    heir = first_network(Recipe(weights=file), ("sky", "road"), file).eval()
    caffe = images.flip(3) - torch.tensor([104.00698793, 116.66876762, 122.67891434])
    expected = donor.network(caffe.permute(0, 3, 1, 2).to(donor.device))[:, [10, 0]]
    assert (heir(images) - expected).abs().max() < 1e-2 * expected.abs().max()


@torch.no_grad()
def test_a_caffe_deeplab_fills_a_backbone_and_gets_its_own_input(tmp_path):
    """AdaptSegNet's authors start from such a file, whose head is of no use."""
    donor = Segmenter(Card(network="dacs", classes=CLASSES)).network.cpu().eval()
    state = {f"Scale.{key.removeprefix('backbone.')}": v for key, v in donor.state_dict().items()}
    torch.save(state, file := tmp_path / "init.pth")
    heir = first_network(Recipe(network="adaptsegnet", weights=file), CLASSES, file).eval()
    images, seen = torch.randint(256, (1, 32, 32, 3), dtype=torch.uint8), []
    heir.network.backbone.conv1.register_forward_hook(lambda *call: seen.append(call[2].cpu()))
    heir(images)
    caffe = images.flip(3) - torch.tensor([104.00698793, 116.66876762, 122.67891434])
    assert torch.allclose(seen[0], donor.backbone.conv1(caffe.permute(0, 3, 1, 2)), atol=0.2)
