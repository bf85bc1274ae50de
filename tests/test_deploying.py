"""Using a student: `segfuse predict`, `segfuse export` and `load_student`."""

import json
import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

from projects import CLASSES, read, save
from segfuse import load_student
from segfuse.data.classes import BUILT_IN, palette
from segfuse.networks.card import Card
from segfuse.networks.segmenter import Segmenter

OFFICIAL_SCORER = """
import numpy
numpy.in1d = numpy.isin  # which NumPy has dropped
from cityscapesscripts.evaluation.evalPixelLevelSemanticLabeling import main
main()
"""


@pytest.fixture(autouse=True)
def in_its_folder(lesson, monkeypatch):
    monkeypatch.chdir(lesson.folder)


def make_student(lesson, network="deeplabv3plus-mobilenetv2", classes=CLASSES, **card):
    """With random weights, whose labels vary from place to place."""
    torch.manual_seed(0)
    segmenter = Segmenter(Card(network=network, classes=classes, **card))
    for module in segmenter.modules():
        module.momentum = 1
    with torch.no_grad():
        segmenter(torch.tensor(np.array(lesson.images[:2])))
    (folder := lesson.folder / "student").mkdir()
    (folder / "model.safetensors").write_bytes(segmenter.checkpoint())
    return folder


@pytest.mark.parametrize("size", [None, "80x56"])
def test_predict_python_and_the_workflow_agree(lesson, segfuse, size):
    folder = make_student(lesson, size=size, mean=(0.4, 0.5, 0.6))
    segfuse("predict", folder, "images", "-o", "new", "--overlays")
    student = load_student(str(folder))
    assert student.classes == CLASSES
    colours = np.frombuffer(palette(CLASSES), np.uint8).reshape(-1, 3)
    for index, (cached, _) in enumerate(lesson.predict({"checkpoint": "student"})):
        image, labels = lesson.images[index], read(f"new/{index:02}.png")
        assert len(np.unique(labels)) > 1
        assert (labels == cached).all()
        for form in (f"images/{index:02}.png", image, np.array(image)):
            assert (student.predict(form) == labels).mean() > (0.95 if size else 0.999)
        blend = (np.array(image) + colours[labels].astype(float)) / 2
        assert np.abs(read(f"new/overlays/{index:02}.jpg") - blend).mean() < 12


def test_predict_keeps_the_users_files(lesson, segfuse, caplog):
    command = ["predict", make_student(lesson), "images", "-o", "new"]
    segfuse(*command)
    save(lesson.folder / "new/01.png", np.full((48, 64), 2))
    (lesson.folder / "new/02.png").unlink()
    segfuse(*command)
    assert "1 images labelled, 2 up to date" in caplog.text
    assert (read("new/01.png") == 2).all()
    save(lesson.folder / "mine/00.png", [[7]])
    assert "no record of writing" in segfuse(*command[:-1], "mine", fails=True)
    assert "overlaps" in segfuse(*command[:-1], "images", fails=True)
    assert "Give a student's folder" in segfuse("predict", "mine", *command[2:], fails=True)


def test_label_ids_need_the_classes_of_cityscapes(lesson, segfuse):
    student = make_student(lesson, classes=("road", "cow"))
    error = segfuse("predict", student, "images/00.png", "-o", "new", "--label-ids", fails=True)
    assert "Cityscapes has no class cow" in error


@pytest.mark.parametrize("class_set", ["cityscapes", "synthia"])
def test_the_official_scorer_reads_our_label_ids_and_agrees(lesson, segfuse, class_set):
    from cityscapesscripts.helpers.labels import id2label, name2label

    classes, root = BUILT_IN[class_set], lesson.folder
    student, random = make_student(lesson, classes=classes), np.random.default_rng(0)
    label_ids = np.array([name2label[name].id for name in classes])
    for index, image in enumerate(lesson.images):
        name = f"val/ulm/ulm_{index:06}_000019"
        save(root / f"leftImg8bit/{name}_leftImg8bit.png", image)
        truth = label_ids[load_student(student).predict(image)]
        truth = np.where(
            random.random(truth.shape) < 0.3, random.integers(34, size=truth.shape), truth
        )
        save(root / f"gtFine/{name}_gtFine_labelIds.png", truth)
        save(root / f"gtFine/{name}_gtFine_instanceIds.png", truth)
    segfuse("predict", student, "leftImg8bit/val", "-o", "upload", "--label-ids", "--overlays")
    with Image.open("upload/ulm/ulm_000000_000019_leftImg8bit.png") as written:
        assert written.mode == "L"

    places = {"DATASET": root, "RESULTS": root / "upload", "EXPORT_DIR": root}
    subprocess.run(
        [sys.executable, "-c", OFFICIAL_SCORER],
        env=os.environ | {f"CITYSCAPES_{key}": str(path) for key, path in places.items()},
        check=True,
    )
    official = json.loads((root / "resultPixelLevelSemanticLabeling.json").read_text())
    train_ids = np.array([id2label[each].trainId for each in range(34)])
    for file in (root / "upload/ulm").iterdir():
        save(root / "ours/ulm" / file.name, train_ids[read(file)])
    ours = json.loads(segfuse("score", "ours", "gtFine/val", "--classes", "cityscapes", "--json"))
    assert ours["miou"] == pytest.approx(100 * official["averageScoreClasses"])
    assert ours["iou"] == pytest.approx({n: 100 * official["classScores"][n] for n in ours["iou"]})
    assert ours["miou"] > 10


@pytest.mark.parametrize(
    ("network", "size"),
    [("deeplabv3plus-mobilenetv2", None), ("dinov2", None), ("deeplabv2-mobilenetv2", "80x56")],
)
def test_an_export_gives_torchs_logits_at_any_size(lesson, segfuse, network, size):
    folder = make_student(lesson, network, size=size)
    segfuse("export", folder, "-o", "student.onnx")
    session = onnxruntime.InferenceSession("student.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == list(CLASSES)
    for shape in [(1, 3, 61, 130), (4, 3, 48, 64)]:
        images = torch.rand(shape)
        expected = load_student(folder).cpu()(images).detach().numpy()
        (found,) = session.run(["logits"], {"images": images.numpy()})
        assert np.abs(found - expected).max() < 1e-3 * np.abs(expected).max()
    assert b"site-packages" not in (lesson.folder / "student.onnx").read_bytes()
    assert "not an export" in segfuse("export", folder, "-o", "nets.py", fails=True)
