"""The built-in networks, against the released ones and through the checkpoint importer."""

import argparse
import os
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from torch.nn import functional

from projects import CLASSES
from segfuse.errors import SegfuseError
from segfuse.networks import segmenter as segmenters
from segfuse.networks.card import Card
from segfuse.networks.catalogue import DINOV2, MOBILENETV2
from segfuse.networks.hub import download_model, download_weights
from segfuse.networks.segmenter import Segmenter
from segfuse.networks.weights import read_tensors
from teaching import MEAN, STD, as_input, up

PARAMETERS = {
    "deeplabv2-resnet101": 43_901_068,
    "deeplabv2-drn-d-54": 35_646_460,
    "deeplabv2-mobilenetv2": 2_030_668,
    "deeplabv3plus-resnet101": 59_343_795,
    "deeplabv3plus-drn-d-54": 40_736_547,
    "deeplabv3plus-mobilenetv2": 5_815_539,
    "rmrnet": 93_536_480,
}
LAYOUTS = {name: name.replace("-", "_") for name in PARAMETERS} | {
    "adaptsegnet": "adaptsegnet_multi",
    "crst": "crst_resnet101",
    "dacs": "dacs",
}
SMALL = "deeplabv2-mobilenetv2"


def build(name, classes=3):
    return Segmenter(Card(network=name, classes=[str(c) for c in range(classes)])).eval()


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_network_computes_what_the_released_one_does(name, test_data, tmp_path):
    fill = SimpleNamespace(**runpy.run_path(test_data / "reference/layouts/fill.py"))
    torch.save(fill.state_dict(LAYOUTS[name]), file := tmp_path / "released.pth")
    segmenter = build(name, 19)
    segmenter.load(file)
    file.unlink()
    network = segmenter.network.cpu()
    with torch.no_grad():
        logits = getattr(network, "heads", network)(fill.make_input())
    assert fill.error(LAYOUTS[name], logits) < fill.TOLERANCE
    if name in PARAMETERS:
        assert sum(parameter.numel() for parameter in network.parameters()) == PARAMETERS[name]


class ThinBackbone(torch.nn.Module):
    """Stands in for the real ones, which take minutes at the released sizes on a CPU."""

    fine_channels, channels, stride = 4, 4, 16

    def __init__(self):
        super().__init__()
        self.conv1 = torch.nn.Conv2d(3, 4, 3, 64)

    def forward(self, images):
        features = 5 * self.conv1(images.asinh())  # a like range for Caffe's and ImageNet's input
        return features.flip(1), features


def caffe(image, size, resample=Image.Resampling.BICUBIC):
    bgr = np.asarray(image.resize(size, resample), np.float32)[..., ::-1]
    centred = bgr - np.float32([104.00698793, 116.66876762, 122.67891434])
    return torch.from_numpy(centred).permute(2, 0, 1)[None]


def both_ways(function, images):
    return function(images) + function(images.flip(3)).flip(3)


def adaptsegnet(network, image):
    return up(network.heads(caffe(image, (1024, 512)))[1], image, True).softmax(1)


def dacs(network, image):
    return up(network(caffe(image, (1024, 512), Image.Resampling.BILINEAR)), image, True).softmax(1)


def crst(network, image):
    total = 0
    for scale in (0.9, 1.0, 1.2):
        scaled = functional.interpolate(
            as_input(image, MEAN, STD), scale_factor=scale, mode="bilinear", align_corners=True
        )
        total += both_ways(lambda images: up(network(images), image, True), scaled)
    return (total / 6).softmax(1)


def rmrnet(network, image, alpha=1, beta=0.5):
    def once(images):
        auxiliary, main = network.heads(images)
        return up((alpha * main + beta * auxiliary).softmax(1), image, True)

    return sum(both_ways(once, caffe(image, size)) for size in [(1024, 512), (1280, 640)]) / 4


def student(network, image):
    return up(network(caffe(image, (1024, 512))).softmax(1), image, True)


@pytest.mark.parametrize(
    ("name", "keys", "definition"),
    [
        ("adaptsegnet", {}, adaptsegnet),
        ("dacs", {}, dacs),
        ("crst", {}, crst),
        ("rmrnet", {}, rmrnet),
        ("rmrnet", {"alpha": 0.3, "beta": 2}, rmrnet),
        ("deeplabv2-resnet101", {}, student),
    ],
)
def test_each_family_is_run_as_its_authors_run_it(lesson, monkeypatch, name, keys, definition):
    real = segmenters.resolve_name
    monkeypatch.setattr(
        segmenters, "resolve_name", lambda part: ThinBackbone if "resnet:" in part else real(part)
    )
    lesson.draw((200, 330))
    torch.manual_seed(1)
    network = build(name).network.cpu()
    prefix = "" if name.startswith("deeplab") else "backbone."
    state = {key.removeprefix(prefix): value for key, value in network.state_dict().items()}
    torch.save(state, lesson.folder / "it.pth")
    teacher = {"checkpoint": "it.pth", "network": name, **keys}
    lesson.check(teacher, lambda image: definition(network, image, **keys))


@pytest.fixture(scope="module")
def state():
    return {
        key: value.cpu().contiguous() for key, value in build(SMALL).network.state_dict().items()
    }


def prefixed(state):
    return {f"module.{key}": value for key, value in state.items()}


def without_counters(state):
    return {key: value for key, value in state.items() if "num_batches" not in key}


SAVERS = {
    "bare": torch.save,
    "dacs": lambda state, file: torch.save(
        {"ema_model": {k: 0 * v for k, v in state.items()}, "model": prefixed(state)}, file
    ),
    "scores": lambda state, file: torch.save(
        {"state_dict": state, "iou": np.ones(3), "options": argparse.Namespace(rate=1)}, file
    ),
    "scalar": lambda state, file: torch.save({**state, "best": np.float64(0.5)}, file),
    "old": lambda state, file: torch.save(
        {"model": without_counters(state), "best": np.float32(0.5)},
        file,
        _use_new_zipfile_serialization=False,
    ),
    "safetensors": lambda state, file: safetensors.torch.save_file(prefixed(state), file),
}


@pytest.mark.parametrize("form", SAVERS)
def test_checkpoints_load_as_people_save_them(state, tmp_path, form):
    SAVERS[form](state, tmp_path / "it.pth")
    segmenter = build(SMALL)
    segmenter.load(tmp_path / "it.pth")
    assert all(v.cpu().equal(state[k]) for k, v in segmenter.network.state_dict().items())


def test_the_old_format_keeps_types_views_and_shared_storage(tmp_path):
    grid = torch.arange(24.0).reshape(4, 6)
    types = ["bfloat16", "bool", "float16", "float64", "int8", "int16", "int32", "int64", "uint8"]
    saved = {name: grid.to(getattr(torch, name)) for name in types} | {
        "turned": grid.T,
        "window": grid[1:3, 2::2],
        "parameter": torch.nn.Parameter(grid),
        "scalar": torch.tensor(7),
        "empty": torch.ones(0, 3),
    }
    file = tmp_path / "old.pth"
    torch.save(saved, file, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_tensors(file), saved, rtol=0, atol=0)


@pytest.mark.parametrize("form", ["old", "zip", "safetensors"])
@pytest.mark.parametrize("length", [0, 3])
def test_weights_cut_short_anywhere_are_noticed(tmp_path, form, length):
    state, file = {"weight": torch.zeros(length)}, tmp_path / "it.pth"
    if form == "safetensors":
        safetensors.torch.save_file(state, file)
    else:
        torch.save(state, file, _use_new_zipfile_serialization=form == "zip")
    torch.testing.assert_close(read_tensors(file), state)
    for size in reversed(range(file.stat().st_size)):
        os.truncate(file, size)
        with pytest.raises(SegfuseError, match="not a whole state dict"):
            read_tensors(file)


BIAS, STEM = "head.conv2d_list.0.bias", "backbone.low_level_features.0.0.weight"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({BIAS: None}, f"Missing: {BIAS}"),
        ({"fc.weight": torch.ones(1)}, "Left over: fc.weight"),
        ({BIAS: torch.ones(16)}, f"{BIAS} is [16] for [3]"),
        ({STEM: torch.ones(32, 3, 3, 3)}, "two values for backbone.features.0.0.weight"),
    ],
)
def test_a_key_that_does_not_fit_is_named(state, tmp_path, change, message):
    torch.save(state | change, tmp_path / "it.pth")
    with pytest.raises(SegfuseError) as error:
        build(SMALL).load(tmp_path / "it.pth")
    assert message in str(error.value)


@pytest.mark.parametrize("is_zip", [True, False])
def test_pickled_code_does_not_run(state, tmp_path, is_zip):
    class Code:
        def __reduce__(self):
            return exec, (f"open({str(tmp_path / 'ran')!r}, 'w')",)

    file = tmp_path / "it.pth"
    torch.save({"model": state, "hook": Code()}, file, _use_new_zipfile_serialization=is_zip)
    with pytest.raises(SegfuseError, match="holds pickled code"):
        build(SMALL).load(file)
    assert not (tmp_path / "ran").exists()
    file.write_bytes(file.read_bytes()[:40])
    with pytest.raises(SegfuseError, match="not a whole state dict"):
        build(SMALL).load(file)


def test_mobilenet_starts_from_timm_torchvision_or_flat_weights(tmp_path):
    segmenter, weights = build(SMALL), download_weights(MOBILENETV2.repository)
    segmenter.load_pretrained(weights)
    ours, timm = segmenter.network.backbone.cpu().state_dict(), safetensors.torch.load_file(weights)
    assert ours["features.17.conv.6.weight"].equal(timm["blocks.6.0.conv_pwl.weight"])
    assert ours["features.9.conv.4.running_var"].equal(timm["blocks.3.2.bn2.running_var"])

    def torchvision_name(key):
        parts = key.split(".")
        if parts[2] == "conv":
            first = {"0": "0.0", "1": "0.1", "3": "1", "4": "2"}
            later = {"0": "0.0", "1": "0.1", "3": "1.0", "4": "1.1", "6": "2", "7": "3"}
            parts[3] = (first if parts[1] == "1" else later)[parts[3]]
        return ".".join(parts)

    for naming in (str, torchvision_name):
        classifier = {"features.18.0.weight": torch.ones(1), "classifier.1.bias": torch.ones(1)}
        torch.save({naming(k): v for k, v in ours.items()} | classifier, tmp_path / "it.pth")
        other = build(SMALL)
        other.load_pretrained(tmp_path / "it.pth")
        assert all(v.cpu().equal(ours[k]) for k, v in other.network.backbone.state_dict().items())


def test_dinov2_computes_what_transformers_does():
    from transformers import AutoModel

    folder, segmenter = download_model(DINOV2.repository), build("dinov2")
    segmenter.load_pretrained(folder / "model.safetensors")
    images = torch.randn(2, 3, 70, 98)
    with torch.no_grad():
        expected = AutoModel.from_pretrained(folder)(images).last_hidden_state[:, 1:]
        ours = segmenter.network.backbone(images.to(segmenter.device))[1].flatten(2).mT
        torch.testing.assert_close(ours.cpu(), expected, atol=1e-3, rtol=1e-3)
        assert segmenter(torch.zeros(1, 37, 5, 3)).shape == (1, len(CLASSES), 37, 5)
