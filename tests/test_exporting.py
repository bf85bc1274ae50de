"""`segfuse export-labels`, and `segfuse.LabelledImages`."""

import json
import pickle
import shutil
from pathlib import Path
from zipfile import ZipFile

import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags, Image

import segfuse as package
from learning import run_here
from projects import CLASSES, COLOURS, NAMES, read, read_scores, save
from segfuse.data.classes import palette
from segfuse.errors import SegfuseError

ULM = "ulm_000001_000019"


@pytest.fixture
def labelled(project):
    """With one teacher, which gives the truth less a corner."""
    project.write(target={"images": "images"}, teachers={"it": {"predictions": "it"}}, fusion={})
    for name in NAMES:
        labels = read(project / f"truth/{name}.png")
        labels[:2, :3] = 255
        save(project / f"it/{name}.png", labels)
    return project


@pytest.fixture
def export(project, segfuse):
    def call(layout, output="set", fails=False, after_a_run=True):
        if after_a_run:
            run_here(project)
        arguments = "export-labels", project.file, "--format", layout, "-o", project / output
        printed = segfuse(*arguments, fails=fails)
        return printed if fails else project / output

    return call


def rename(project, old, new):
    for folder in (project / "images", project / "it"):
        (folder / new).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{old}.png").rename(folder / f"{new}.png")


def as_jpeg(project, name, suffix):
    save(project / f"images/{name}{suffix}", read(project / f"images/{name}.png"))
    (project / f"images/{name}.png").unlink()


def stamps(folder):
    files = [path for path in folder.rglob("*.*") if ".segfuse" not in path.parts]
    return {str(path.relative_to(folder)): path.lstat().st_ctime_ns for path in files}


def test_mmseg_has_one_suffix_and_keeps_names_as_text(labelled, export):
    classes = ["{{ fileDirname }}", "'); print(\"", "{{{{$HOME:x}}"]
    labelled.write(classes=classes)
    for name, suffix in zip(NAMES, [".jpg", ".JPG", ".jpeg"], strict=False):
        as_jpeg(labelled, name, suffix)
    text = (export("mmseg") / "dataset.json").read_text()

    assert "{{" not in text
    dataset = json.loads(text)["train_dataloader"]["dataset"]
    assert dataset["metainfo"]["classes"] == classes
    assert np.array_equal(
        dataset["metainfo"]["palette"], np.reshape([*palette(tuple(classes))[:9]], (3, 3))
    )
    images, masks = (Path(dataset["data_root"], each) for each in dataset["data_prefix"].values())
    for index, name in enumerate(NAMES):
        path = images / (name + dataset["img_suffix"])
        with Image.open(path) as image:
            assert (image.format, path.is_symlink()) == ("JPEG", index < 3)
        assert np.array_equal(read(masks / f"{name}.png"), labelled.label(name))


def test_images_that_tools_read_differently_are_converted(labelled, export):
    turned, deep, grey = (read(labelled / f"images/{name}.png") for name in NAMES[:3])
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(turned)).save(labelled / "images/a/1.png", exif=exif)
    (labelled / "images/a/2.png").write_bytes(imagecodecs.png_encode(deep * np.uint16(257)))
    Image.fromarray(grey[..., 0] * np.uint16(257)).save(labelled / "images/b/1.png")
    images = export("mmseg") / "img_dir"

    for name, expected in zip(NAMES, [turned, deep, grey[..., [0, 0, 0]]], strict=False):
        path = images / f"{name}.png"
        assert np.array_equal(imagecodecs.png_decode(path.read_bytes()), expected)
        with Image.open(path) as image:
            assert not image.getexif()


def test_the_cityscapes_scripts_evaluate_against_the_export(labelled, export, monkeypatch):
    from cityscapesscripts.evaluation import evalPixelLevelSemanticLabeling as official

    rename(labelled, "a/1", f"train/ulm/{ULM}_leftImg8bit")
    rename(labelled, "a/2", "b/x_y")  # beside b/x.y
    rename(labelled, "b/1", "my town/[1] ü")
    root = export("cityscapes")
    places = json.loads((root / "names.json").read_text())
    assert places[f"train/ulm/{ULM}_leftImg8bit"] == f"train/ulm/{ULM}"
    for name, place in places.items():
        ids = np.minimum(labelled.label(name), 3)
        for kind, table in {"labelIds": [7, 23, 26, 0], "labelTrainIds": [0, 10, 13, 255]}.items():
            written = read(root / f"gtFine/{place}_gtFine_{kind}.png")
            assert np.array_equal(written, np.take(table, ids))
        assert (root / f"leftImg8bit/{place}_leftImg8bit.png").samefile(
            labelled / f"images/{name}.png"
        )
        save(labelled / f"guesses/{place}_leftImg8bit.png", np.take([7, 23, 23, 7], ids))

    monkeypatch.setattr(np, "in1d", np.isin, raising=False)  # which NumPy has dropped
    settings = {"predictionPath": labelled / "guesses", "predictionWalk": None, "quiet": True}
    for key, value in (settings | {"exportFile": str(labelled / "scores.json")}).items():
        monkeypatch.setattr(official.args, key, value)
    truths = [str(path) for path in root.glob("gtFine/val/*/*_gtFine_labelIds.png")]
    guesses = [official.getPrediction(official.args, truth) for truth in truths]
    scores = official.evaluateImgLists(guesses, truths, official.args)["classScores"]
    assert (len(truths), scores["road"], scores["car"]) == (4, 1, 0)


def test_voc_has_a_name_and_a_colour_of_its_own_for_each_class(labelled, export):
    awkward = ["background", "a:b", "a_b", "#1, two\nlines", "x" * 70, "x" * 71]
    labelled.write(classes=[*awkward, *CLASSES, *map(str, range(246))])
    rename(labelled, "top", "my town/day 1")
    with ZipFile(export("voc") / "masks.zip") as archive:
        archive.extractall(unpacked := labelled / "unpacked")

    rows = [line.split(":") for line in (unpacked / "labelmap.txt").read_text().splitlines()]
    legend = {name: bytes(map(int, colour.split(","))) for name, colour, _, _ in rows}
    assert list(legend)[:5] == ["background", "background_0", "a_b", "a_b_2", "_1, two lines"]
    assert len({name[:64] for name in legend}) == len(set(legend.values())) == 256
    task_labels = json.loads((labelled / "set/cvat-labels.json").read_text())
    assert {each["name"]: bytes.fromhex(each["color"][1:]) for each in task_labels} == legend

    names = (unpacked / "ImageSets/Segmentation/default.txt").read_text().splitlines()
    assert names == [*NAMES[:-1], "my town/day 1"]
    colours = np.array([list(colour) for colour in legend.values()])
    for name in names:
        mask = read(unpacked / f"SegmentationClass/{name}.png")
        assert np.array_equal(mask, colours[labelled.label(name) + 1])  # 255 wraps to background


def test_masks_from_cvat_come_back_as_corrections(project, export):
    run_here(project)
    root = export("voc")
    task_labels = json.loads((root / "cvat-labels.json").read_text())
    colours = np.array([list(bytes.fromhex(each["color"][1:])) for each in task_labels])
    for name in NAMES:
        truth = read(project / f"truth/{name}.png")
        save(project.output / f"labels/{name}.png", colours[np.where(truth == 1, 0, truth + 1)])

    run_here(project)
    scores = read_scores(project.output)
    assert [scores["labels", "target", name] for name in CLASSES] == [100, 0, 100]
    mask = read(export("mmseg") / "ann_dir/top.png")
    assert np.array_equal(mask, np.where(truth == 1, 255, truth))

    save(project.output / "labels/top.png", COLOURS[truth])
    assert "colours of cvat-labels.json" in export("voc", fails=True, after_a_run=False)


@pytest.mark.parametrize("change", ["classes", "image"])
def test_labels_of_other_classes_or_images_are_not_exported(labelled, export, change):
    export("mmseg")
    if change == "classes":
        labelled.write(classes=CLASSES[::-1])
    else:
        save(labelled / "images/top.png", np.flip(read(labelled / "images/top.png"), 0))
    assert "not made for these" in export("mmseg", fails=True, after_a_run=False)
    export("mmseg")


def test_an_export_needs_no_teacher_and_no_run_after_a_correction(labelled, export, segfuse):
    run_here(labelled)
    save(labelled.output / "labels/top.png", corrected := np.flip(labelled.label("top")))
    segfuse("check", labelled.file)
    shutil.rmtree(labelled / "it")
    assert np.array_equal(read(export("mmseg", after_a_run=False) / "ann_dir/top.png"), corrected)


def test_an_edit_in_an_export_is_not_kept_under_another_order_of_classes(labelled, export):
    save(export("mmseg") / "ann_dir/top.png", np.flip(labelled.label("top")))
    labelled.write(classes=["Car", "Sky", "Road"])
    assert "ann_dir/top.png while the classes road, car had" in export("mmseg", fails=True)


def test_a_second_export_redoes_what_changed_and_keeps_edits(labelled, export, caplog):
    root = export("voc")
    edited = root / "SegmentationClass/a/1.png"
    save(edited, np.zeros((32, 40, 3)))
    edit, before = edited.read_bytes(), stamps(root)
    for name in ("a/1", "a/2"):
        save(labelled.output / f"labels/{name}.png", labelled.label(name) * 0)
    (labelled / "images/top.png").unlink()

    after = stamps(export("voc"))
    assert {name for name in before if before[name] != after.get(name)} == {
        "SegmentationClass/a/2.png",
        "SegmentationClass/top.png",
        "JPEGImages/top.png",
        "ImageSets/Segmentation/default.txt",
        "masks.zip",
    }
    assert not [name for name in after if "top" in name]
    assert "Kept your edits to SegmentationClass/a/1.png" in caplog.text
    with ZipFile(root / "masks.zip") as archive:
        assert archive.read("SegmentationClass/a/1.png") == edit
    assert stamps(export("voc")) == after


def test_a_link_gives_way_to_a_conversion_without_touching_its_target(labelled, export):
    exported, image = export("mmseg") / "img_dir/top.png", labelled / "images/top.png"
    save(image, np.dstack([pixels := read(image), pixels[..., 0]]))
    export("mmseg")
    assert np.array_equal(read(exported), pixels)
    assert read(image).shape[2] == 4
    save(image, pixels)
    export("mmseg")
    assert exported.readlink() == image


def test_images_are_copied_where_there_are_no_links(labelled, export, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "symlink_to", refuse)
    copy = export("mmseg") / "img_dir/top.png"
    assert copy.read_bytes() == (labelled / "images/top.png").read_bytes()


def test_refusals_come_before_anything_is_written(labelled, export):
    assert "Did you mean 'mmseg'" in export("mseg", fails=True)
    for output in ("images/set", "out/labels/set", "out", "."):
        assert "overlaps the input" in export("voc", output, fails=True)

    (labelled / "set").mkdir()
    (mine := labelled / "set/masks.zip").write_text("mine")
    assert f"no record of writing {mine}" in export("voc", fails=True)
    rename(labelled, "top", "#top")
    assert "Rename the image" in export("voc", fails=True)
    rename(labelled, "a/1", f"a/{ULM}")
    rename(labelled, "b/1", f"b/{ULM}")
    assert "would both be" in export("cityscapes", fails=True)
    labelled.write(classes=["road", "cow", "car"])
    assert "no class cow. Use mmseg or voc" in export("cityscapes", fails=True)

    (labelled.output / "labels/a/2.png").unlink()
    assert "lacks a/2.png" in export("mmseg", fails=True, after_a_run=False)
    shutil.rmtree(labelled.output)
    assert f"segfuse run {labelled.file} labels" in export("mmseg", fails=True, after_a_run=False)
    assert list(mine.parent.iterdir()) == [mine]


def mirrored(image, labels):
    return image.flip(-1), labels.flip(-1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_dataset_feeds_a_loader_with_workers(labelled):
    import torch

    run_here(labelled)
    folders = labelled / "images", str(labelled.output / "labels")
    dataset = pickle.loads(pickle.dumps(package.LabelledImages(*folders, CLASSES, mirrored)))
    assert (dataset.classes, dataset.names) == (CLASSES, tuple(NAMES))
    # A fork spares the worker the import of torch. Other ways to start one pickle, as above.
    loader = torch.utils.data.DataLoader(dataset, num_workers=1, multiprocessing_context="fork")
    for name, (images, labels) in zip(NAMES, loader, strict=True):
        assert (images.dtype, labels.dtype) == (torch.float32, torch.int64)
        pixels = read(labelled / f"images/{name}.png")[:, ::-1]
        assert np.allclose(images[0].permute(1, 2, 0), pixels / 255)
        assert np.array_equal(labels[0], labelled.label(name)[:, ::-1])

    assert package.LabelledImages(*folders, 3)[0][1][0, 0] == 255
    (labelled.output / "labels/top.png").unlink()
    with pytest.raises(SegfuseError, match=r"lacks top\.png"):
        package.LabelledImages(*folders, CLASSES)
