"""`model:` and `factory:` teachers give what their own code gives."""

import os
import subprocess
import sys

import pytest
import torch
import transformers
from PIL import Image
from torch.jit._script import script
from torch.jit._trace import trace

from nets import Small
from projects import BIN, CLASSES
from segfuse.errors import SegfuseError
from teaching import MEAN, STD, as_input, up

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

EXAMPLE = (torch.zeros(2, 3, 32, 40),)
FREE = [dict.fromkeys([0, 2, 3], torch.export.Dim.AUTO)]


def save_onnx(network, file, is_free, **options):
    axes = {"image": {0: "n", 2: "h", 3: "w"}} if is_free else None
    options |= {"input_names": ["image"], "dynamic_axes": axes, "dynamo": False}
    torch.onnx.export(network, EXAMPLE, file, **options)


EXPORTS = {
    "script.pt": lambda net, file: script(net).save(file),
    "trace.PT": lambda net, file: trace(net, EXAMPLE).save(file),
    "free.pt2": lambda net, file: torch.export.save(
        torch.export.export(net, EXAMPLE, dynamic_shapes=FREE), file
    ),
    "fixed.pt2": lambda net, file: torch.export.save(torch.export.export(net, EXAMPLE), file),
    "free.onnx": lambda net, file: save_onnx(net, file, True),
    "fixed.onnx": lambda net, file: save_onnx(net, file, False),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exported_models(lesson, name):
    network = Small().eval()
    EXPORTS[name](network, lesson.folder / name)

    def definition(image):
        seen = image.resize((40, 32), Image.Resampling.BILINEAR) if "fixed" in name else image
        return up(network(as_input(seen, MEAN, STD)), image).softmax(1)

    lesson.check({"model": name, "mean": MEAN, "std": STD}, definition)


def test_a_fixed_shape_allows_no_other_size(lesson):
    EXPORTS["fixed.onnx"](Small().eval(), lesson.folder / "it.onnx")
    with pytest.raises(SegfuseError, match="takes only 40x32"):
        lesson.predict({"model": "it.onnx", "scales": [1, 2]})


def test_a_model_exported_in_training_mode_is_refused(lesson):
    EXPORTS["fixed.pt2"](Small(), lesson.folder / "it.pt2")
    with pytest.raises(SegfuseError, match="training mode"):
        lesson.predict({"model": "it.pt2"})


def test_weights_beside_an_onnx_file_are_part_of_its_key(lesson):
    import onnx

    file, keys = lesson.folder / "it.onnx", []
    save_onnx(Small().eval(), file, True)
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="it.data")
    keys.append(lesson.key({"model": "it.onnx"}))
    data = lesson.folder / "it.data"
    data.write_bytes(data.read_bytes()[::-1])
    assert lesson.key({"model": "it.onnx"}) not in keys


def segformer():
    config = transformers.SegformerConfig(
        hidden_sizes=[8, 8, 16, 16],
        depths=[1] * 4,
        num_attention_heads=[1] * 4,
        decoder_hidden_size=16,
        initializer_range=0.3,
        id2label=dict(enumerate(CLASSES)),
    )
    processor = transformers.SegformerImageProcessorPil(size={"height": 64, "width": 96})
    return transformers.SegformerForSemanticSegmentation(config), processor


def mask2former():
    backbone = transformers.SwinConfig(
        embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_indices=[1, 2, 3, 4]
    )
    config = transformers.Mask2FormerConfig(
        backbone_config=backbone,
        **dict.fromkeys(["feature_size", "mask_feature_size", "hidden_dim"], 32),
        **dict.fromkeys(["encoder_feedforward_dim", "dim_feedforward"], 32),
        encoder_layers=1,
        decoder_layers=2,
        num_attention_heads=2,
        num_queries=12,
        init_std=0.05,
        id2label=dict(enumerate(CLASSES)),
    )
    size = {"shortest_edge": 80, "longest_edge": 200}
    processor = transformers.Mask2FormerImageProcessorPil(size=size)
    network = transformers.Mask2FormerForUniversalSegmentation(config)
    for name, weight in network.named_parameters():  # or else all queries are alike
        if any(part in name for part in ("queries_features", "class_predictor", "mask_embedder")):
            weight.data = (9 if "queries" in name else 0.3) * torch.randn_like(weight)
    return network, processor


@pytest.mark.parametrize("make", [segformer, mask2former])
def test_models_of_transformers(lesson, make):
    torch.manual_seed(5)
    network, processor = make()
    network.eval().save_pretrained(lesson.folder / "it")
    processor.save_pretrained(lesson.folder / "it")

    def definition(image):
        (result,) = processor.post_process_semantic_segmentation(
            network(**processor(image, return_tensors="pt")),
            target_sizes=[image.size[::-1]],
            return_segmentation_scores=True,
        )
        scores = result.segmentation_scores[None].flip(1)
        return scores.softmax(1) if make is segformer else scores / scores.sum(1)

    # The model's class names count, not their order.
    lesson.check({"model": "it"}, definition, classes=CLASSES[::-1])


def test_transformers_may_not_make_up_weights(lesson):
    network, _ = segformer()
    state = {k: v for k, v in network.state_dict().items() if "classifier" not in k}
    network.save_pretrained(lesson.folder / "it", state_dict=state)
    with pytest.raises(SegfuseError, match=r"classifier\.bias.* missing"):
        lesson.predict({"model": "it"})


def test_a_hub_name_is_fetched(lesson):
    folder = lesson.plan({"model": "facebook/dinov2-small"}).config.teachers["it"].model
    assert (folder / "model.safetensors").exists()
    with pytest.raises(SegfuseError, match="transformers cannot load"):  # it segments nothing
        lesson.predict({"model": "facebook/dinov2-small"})


def test_weights_are_fetched_under_the_long_timeout_of_a_mirror(project, tmp_path):
    hub = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_ETAG_TIMEOUT": "1500000000"}
    file = project.write(student={"network": "deeplabv3plus-mobilenetv2"})
    subprocess.run([BIN / "segfuse", "download", file], env=os.environ | hub, check=True)
    assert any(tmp_path.glob("hub/*mobilenetv2*/snapshots/*/model.safetensors"))


@pytest.mark.parametrize("place", [{}, {"environment": sys.prefix}], ids=["here", "elsewhere"])
def test_a_factory_with_weights(lesson, place):
    network = Small(stride=1, seed=5).eval()
    torch.save({"state_dict": network.state_dict()}, lesson.folder / "it.pth")
    teacher = {"factory": "nets:Small", "arguments": {"stride": 1}, "weights": "it.pth", **place}
    lesson.check(teacher, lambda image: network(as_input(image)).softmax(1))
    with pytest.raises(SegfuseError, match=r"layers.3.weight is \[3, 8, 5, 5\] for \[4, 8, 5, 5\]"):
        lesson.predict(teacher | {"arguments": {"classes": 4}})


def test_an_environment_is_found_by_name_and_its_failure_reported(lesson, monkeypatch, tmp_path):
    python = tmp_path / "envs/bare/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text("#!/bin/sh\nexit 7\n")
    python.chmod(0o755)
    (tmp_path / ".conda").mkdir()
    (tmp_path / ".conda/environments.txt").write_text(f"{python.parents[1]}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(SegfuseError, match="stopped with the status 7"):
        lesson.predict({"factory": "nets.py:Small", "environment": "bare"})


def test_arguments_keep_their_types_and_files_get_their_full_path(lesson):
    arguments = {"a": [1, 0.5, True, None], "b": "19", "c": {"file": "nets.py"}, "d": "resnet"}
    with pytest.raises(SegfuseError) as error:
        lesson.predict({"factory": "nets:echo", "arguments": arguments})
    assert repr(arguments | {"c": {"file": str(lesson.folder / "nets.py")}}) in str(error.value)


FILES = {
    "nets.py": "from parts.head import Head",
    "parts/head.py": "import nets; from . import neck",
    "parts/neck.py": "load('named.pth')",
    **dict.fromkeys(["named.pth", "weights.pth", "argument.cfg", "other.txt"], "1"),
}


@pytest.mark.parametrize("changed", FILES)
def test_each_file_of_a_factory_is_part_of_its_key(lesson, changed):
    (lesson.folder / "parts").mkdir()
    for name, text in FILES.items():
        (lesson.folder / name).write_text(text)
    teacher = {
        "factory": "nets:Small",
        "weights": "weights.pth",
        "arguments": {"config": "argument.cfg"},
        "depends_on": ["other.txt"],
    }
    before = lesson.key(teacher)
    lesson.project.folder = lesson.folder = lesson.folder.rename(f"{lesson.folder}-moved")
    lesson.project.file = lesson.folder / "my.yaml"
    assert lesson.key(teacher | {"batch": 3, "flip": False}) == before
    assert lesson.key(teacher | {"flip": True}) != before
    (lesson.folder / changed).write_text(f"{FILES[changed]}\n# changed")
    assert lesson.key(teacher) != before
