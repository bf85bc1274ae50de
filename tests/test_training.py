from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from learning import begun, course_of, learn
from projects import CLASSES, COLOURS
from segfuse.data.images import find_frames
from segfuse.networks.card import Card
from segfuse.networks.deeplab import AtrousBranch
from segfuse.networks.dropout import Dropout
from segfuse.networks.segmenter import Segmenter
from segfuse.networks.winograd import Conv3x3
from segfuse.policies.choice import choose_policy
from segfuse.policies.evidence import Evidence
from segfuse.scoring.certainty import mean_certainty
from segfuse.training.crops import Crops
from segfuse.training.objectives.labels import CrossEntropy
from segfuse.training.optimiser import Optimiser
from segfuse.training.recipe import ProbeRecipe, Recipe
from segfuse.training.step import mixed_precision


def test_every_convolution_has_a_sound_gradient_in_mixed_precision():
    """On CPUs with bfloat16, torch gets that of a dilated depthwise convolution wrong."""
    torch.manual_seed(0)
    segmenter = Segmenter(Card(network=Recipe().network, classes=CLASSES))
    for conv in [each for each in segmenter.modules() if isinstance(each, torch.nn.Conv2d)]:
        features = torch.randn(2, conv.in_channels, 27, 34, device=segmenter.device)
        features = features.contiguous(memory_format=torch.channels_last)
        (exact,) = torch.autograd.grad(conv(features).square().sum(), conv.weight)
        with mixed_precision(segmenter.device):
            (mixed,) = torch.autograd.grad(conv(features).float().square().sum(), conv.weight)
        assert (mixed - exact).abs().max() < 0.05 * exact.abs().max(), conv


@pytest.mark.parametrize("name", ["deeplabv2-mobilenetv2", "dinov2", "adaptsegnet"])
def test_a_trained_network_serves_as_a_teacher(project, lesson, name):
    trained = learn(project, network=name, batch=5).eval()
    (lesson.folder / "model").write_bytes(trained.checkpoint())
    for image, (_, softmax) in zip(
        lesson.images, lesson.predict({"checkpoint": "model"}), strict=True
    ):
        expected = trained(torch.tensor(np.array(image))[None])[0].softmax(0).detach().cpu()
        assert np.abs(softmax - 255 * expected.numpy()).max() < 0.6


@dataclass
class Stripes:
    """An image that is its own label source: each class has its colour."""

    shape: tuple[int, int]
    digest = ""

    def labels(self, frame):
        y, x = np.indices(frame.shape)
        return ((x // 20 + y // 30) % 3).astype(np.uint8)

    def read(self):
        return Image.fromarray(COLOURS[self.labels(self)])


sides = st.integers(20, 150)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(sides, sides), min_size=1, max_size=3),
    st.integers(32, 99),
    st.integers(0, 99),
)
def test_crops_and_flips_keep_labels_on_their_pixels(shapes, crop, seed):
    frames = [Stripes(shape) for shape in shapes]
    recipe = Recipe(crop=crop, zoom=(0.7, 1.5), colour_jitter=0, seed=seed)
    objective = begun(CrossEntropy(course_of(recipe, frames, frames[0])))
    images, labels = map(
        np.stack, zip(*(objective.sample(objective.crop(n)) for n in range(8)), strict=True)
    )
    assert labels.shape == (8, *np.clip(np.max(shapes, axis=0), 32, crop))
    is_labelled = labels != 255
    assert (images[is_labelled] == COLOURS[labels[is_labelled]]).all(axis=1).mean() > 0.8


@pytest.mark.parametrize(("rare_crops", "least", "most"), [(0, 0, 10), (0.5, 35, 65), (1, 95, 100)])
def test_crops_seek_out_a_rare_class(rare_crops, least, most):
    labels = np.zeros((200, 300), np.uint8)
    labels[150:160, 20:40] = 2
    source = SimpleNamespace(labels=lambda _: labels)
    recipe = Recipe(crop=32, rare_crops=rare_crops)
    objective = begun(CrossEntropy(course_of(recipe, [Stripes(labels.shape)], source)))
    assert least <= sum(2 in objective.sample(objective.crop(n))[1] for n in range(100)) <= most


def test_a_16_bit_image_keeps_its_shades(tmp_path):
    Image.fromarray(np.array([[0, 0x8000, 0xFFFF]], np.uint16)).save(tmp_path / "deep.png")
    assert np.array(find_frames(tmp_path)[0].read())[0].tolist() == [[0] * 3, [128] * 3, [255] * 3]


def test_certainty_on_paper():
    first = np.array([[[0.9, 0.7, 0.2]], [[0.1, 0.2, 0.6]], [[0.0, 0.1, 0.2]]])
    second = np.array([[[0.5]], [[0.3]], [[0.2]]])
    assert mean_certainty([first, second], 3) == pytest.approx([0.7, 0.6, np.nan], nan_ok=True)


def test_the_surest_teacher_that_has_the_class_gets_it():
    certainties = {"a": [0.9, np.nan, 0.99, np.nan], "b": [0.8, 0.4, 0.5, np.nan]}
    certainties = {name: np.array(values) for name, values in certainties.items()}
    has_class = {"a": (True, True, False, False), "b": (True, True, True, False)}
    teachers = {name: SimpleNamespace(has_class=has) for name, has in has_class.items()}
    evidence = Evidence(tuple("wxyz"), teachers, [], 0, probes=certainties)
    assert choose_policy("certainty", evidence).policy == {"w": "a", "x": "b", "y": "b", "z": None}


def test_a_probe_is_judged_on_images_that_it_has_not_seen():
    frames = [SimpleNamespace(digest=str(index % 50)) for index in range(100)]
    taught, held_back = ProbeRecipe(images=40).split(frames)
    assert (len(taught), len(held_back)) == (32, 8)
    assert len({frame.digest for frame in taught + held_back}) == 40


@pytest.mark.parametrize("p", [0.1, 0.5])
def test_dropout_drops_its_share_and_keeps_the_mean(p):
    torch.manual_seed(0)
    ones = torch.ones(3, 9, 101, 103)
    dropped = Dropout(p)(ones)
    assert (dropped == 0).float().mean((0, 2, 3)).tolist() == pytest.approx([p] * 9, abs=0.015)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert Dropout(p).eval()(ones).equal(ones)


@settings(max_examples=25)
@given(st.integers(1, 3), st.integers(32, 41), st.integers(32, 41), st.sampled_from([64, 70]))
def test_winograds_convolution_is_torchs(count, height, width, channels):
    torch.manual_seed(0)
    conv = Conv3x3(channels, 66)
    features = torch.randn(count, channels, height, width, requires_grad=True)
    upstream = torch.randn(count, 66, height, width)
    ours, theirs = conv(features), torch.conv2d(features, conv.weight, padding=1)
    assert "Winograd" in ours.grad_fn.name()
    found, expected = (
        [result, *torch.autograd.grad(result, [features, conv.weight], upstream)]
        for result in (ours, theirs)
    )
    for a, b in zip(found, expected, strict=True):
        assert (a - b).abs().max() < 5e-5 * b.abs().max()


@pytest.mark.parametrize("shape", [(3, 6), (6, 6), (6, 7), (7, 2)])
def test_a_dilated_branch_is_the_same_on_maps_within_its_reach(shape):
    torch.manual_seed(0)
    branch, features = AtrousBranch(4, 5, size=3, rate=6), torch.randn(2, 4, *shape)
    weight = branch.atrous_conv.weight
    plain = branch.bn(torch.conv2d(features, weight, padding=6, dilation=6)).relu()
    found, expected = (
        [result, *torch.autograd.grad(result.square().sum(), weight)]
        for result in (branch(features), plain)
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("recipe", "images", "steps"),
    [
        ({}, 50, 1250),
        ({}, 2975, 13016),
        ({}, 50_000, 50_000),
        ({"preset": "paper"}, 2975, 10413),
        ({"preset": "released"}, 2975, 100_001),
        ({"preset": "released", "epochs": 2}, 50, 10),
        ({"preset": "paper", "steps": 7}, 50, 7),
    ],
)
def test_the_length_of_a_training(recipe, images, steps):
    assert Recipe(**recipe).steps_for(images) == steps


@pytest.mark.parametrize(
    ("recipe", "shape", "size"),
    [
        ({}, (1024, 2048), (512, 512)),
        ({}, (360, 480), (192, 192)),
        ({}, (90, 300), (192, 90)),
        ({"preset": "paper"}, (1024, 2048), (2048, 1024)),
        ({"preset": "released"}, (1024, 2048), (512, 256)),
    ],
)
def test_the_size_of_a_crop(recipe, shape, size):
    recipe = Recipe(**recipe)
    assert Crops([Stripes(shape)], recipe, recipe.size)[0].image.shape == (*size[::-1], 3)


def test_the_papers_optimiser_on_paper():
    recipe = Recipe(preset="paper")
    optimiser = Optimiser(Segmenter(Card(network=recipe.network, classes=CLASSES)).network, recipe)
    optimiser.set_rate(50, 100)
    rates = [group["lr"] / 0.5**0.9 for group in optimiser.groups]
    assert rates == pytest.approx([2.5e-4, 2.5e-3, 2.5e-3])
    settings = [optimiser.groups[0][key] for key in ("momentum", "weight_decay", "nesterov")]
    assert settings == [0.9, 5e-3, False]


@pytest.mark.parametrize(
    ("keys", "rates"),
    [
        ({"schedule": "constant"}, [1, 1, 1, 1]),
        ({"schedule": "drop"}, [1, 1, 0.1, 0.1]),
        ({"schedule": "poly", "stop_at": 0.4}, [1, 0.9**0.9, 0.8**0.9, 0.7**0.9]),
        ({"schedule": "poly", "warm_up": 0.5}, [0.1, 0.55, 0.5**0.9, 0.25**0.9]),
        ({"warm_up": 0.5}, [0.5, 0.5 + 0.125**0.5, 0.5, 0.5 - 0.125**0.5]),
    ],
)
def test_schedules_on_paper(keys, rates):
    network = torch.nn.Sequential(torch.nn.Linear(1, 1))
    optimiser = Optimiser(network, Recipe(learning_rate=1, **keys))
    assert [optimiser.set_rate(step, 4) for step in range(4)] == pytest.approx(rates)


@pytest.mark.parametrize(("images", "held"), [(50, 0), (199, 0), (200, 10), (50_000, 100)])
def test_how_many_images_early_stopping_holds_back(images, held):
    frames = [SimpleNamespace(digest=str(index)) for index in range(images)] * 2
    taught, held_back = Recipe().hold_back(frames)
    assert (len(taught), len(held_back)) == (2 * (images - held), held)
    assert not {frame.digest for frame in taught} & {frame.digest for frame in held_back}
