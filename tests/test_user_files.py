"""Files as people have them: what works, and what is refused before any job starts."""

import os
import re
import shutil
from itertools import product

import numpy as np
import pytest
from PIL import ExifTags, Image

from learning import run_here
from projects import CLASSES, NAMES, TEACHERS, read, read_scores, save
from segfuse.data import cityscapes
from segfuse.data.classes import BUILT_IN, palette
from segfuse.data.images import Frame
from segfuse.data.masks import read_mask
from segfuse.errors import SegfuseError
from segfuse.pipeline.plan import open_plan, read_plan
from segfuse.pipeline.summary import print_summary

COLOURS = np.frombuffer(palette(CLASSES), np.uint8).reshape(256, 3)
FOLDERS = ["images", "truth", *TEACHERS]


def is_perfect(project):
    run_here(project)
    return read_scores(project.output)["labels", "target", "mean"] == 100


def shuffled_palette(ids):
    image = Image.fromarray(np.array([2, 0, 1], np.uint8)[ids])
    image.putpalette(COLOURS[[1, 2, 0]].tobytes())
    return image


def foreign_palette(ids):
    image = Image.fromarray(ids)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    return image


@pytest.mark.parametrize("folder", ["truth", "skyer"])
@pytest.mark.parametrize(
    "form",
    [
        lambda ids: Image.fromarray(COLOURS[ids]),
        lambda ids: Image.fromarray(COLOURS[ids]).convert("RGBA"),
        lambda ids: Image.fromarray(ids.astype(np.uint16)),
        shuffled_palette,
        foreign_palette,
    ],
)
def test_forms_of_label_maps(project, folder, form):
    for name in NAMES:
        form(read(project / f"{folder}/{name}.png")).save(project / f"{folder}/{name}.png")
    assert is_perfect(project)


ROAD, SIDEWALK, SKY, CAR = (128, 64, 128), (244, 35, 232), (70, 130, 180), (0, 0, 142)


@pytest.mark.parametrize(
    ("classes", "colours", "expected"),
    [
        (("background", "car", "sky"), [(0, 0, 0), CAR, SKY], [0, 1, 2]),
        (BUILT_IN["cityscapes"], [ROAD, SIDEWALK, SKY], [0, 1, 10]),
        (BUILT_IN["cityscapes"], [CAR, (0, 0, 0), SKY, (255, 255, 255)], [13, 255, 10]),
        (BUILT_IN["cityscapes"], [(grey,) * 3 for grey in range(256)], [0, 1, 2]),
        (BUILT_IN["synthia"], [colour for _, colour in cityscapes.CLASSES.values()], [0, 1, 2]),
    ],
)
def test_a_palette_holds_ids_unless_it_has_the_classes_colours_in_other_places(
    tmp_path, classes, colours, expected
):
    image = Image.fromarray(np.uint8([[0, 1, 2]]))
    image.putpalette(np.ravel(colours).tolist())
    image.save(file := tmp_path / "mask.png")
    assert read_mask(file, Frame("", file), classes).tolist() == [expected]


def test_colours_keep_their_classes_when_those_are_reordered(project):
    for file in [*(project / "truth").rglob("*.png"), *(project / "skyer").rglob("*.png")]:
        Image.fromarray(COLOURS[read(file)]).save(file)
    project.config["teachers"] = {"skyer": {"predictions": "skyer"}}
    for classes in (CLASSES, ("sky", "car", "road")):
        run_here(project, classes=classes)
        assert read_scores(project.output)["labels", "target", "sky"] == 100


def test_black_and_transparent_are_unlabelled(project):
    pixels = np.array(Image.fromarray(COLOURS[read(project / "truth/top.png")]).convert("RGBA"))
    pixels[:9], pixels[-9:] = (0, 0, 0, 255), (*COLOURS[1], 0)
    Image.fromarray(pixels).save(project / "truth/top.png")
    assert is_perfect(project)


def test_forms_of_images_and_names(project):
    images = project / "images"
    for name, mode in {"a/1": "L", "a/2": "RGBA", "b/1": "I;16"}.items():
        Image.fromarray(read(images / f"{name}.png")[..., 0]).convert(mode).save(
            images / f"{name}.png"
        )
    # Stored on its side, and shown upright
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(read(images / "top.png"))).save(images / "top.JPG", exif=exif)
    (images / "top.png").unlink()
    (project / "truth/top.png").rename(project / "truth/top.PNG")
    for folder in FOLDERS:
        (project / folder / "b").rename(project / folder / "é {b} c")
        for stray in ("Thumbs.db", "notes.txt", "._top.png", ".DS_Store", ".trash/1.png"):
            (project / folder / stray).parent.mkdir(exist_ok=True)
            (project / folder / stray).write_bytes(b"stray")
    assert is_perfect(project)
    assert (project.label("top") == read(project / "truth/top.PNG")).all()
    assert project.label("é {b} c/1").shape == (32, 40)


def faults(project, **changes):
    with pytest.raises(SegfuseError) as refusal:
        open_plan([project.write(**changes)], {}, True)
    return str(refusal.value).replace(f"{project.folder}/", "").splitlines()


def test_all_faults_come_in_one_list(project):
    (project / "images/a/1.png").write_bytes((project / "images/a/1.png").read_bytes()[:-30])
    project.add_image("text", 9)
    (project / "images/text.png").write_text("no image")
    shutil.copy(project / "images/top.png", project / "images/top.jpg")
    (project / "truth/a/2.png").unlink()
    save(project / "truth/b/1.png", np.full((32, 40), 26))
    save(project / "truth/top.png", np.full((32, 40, 3), 9))
    save(project / "roadie/top.png", [[0]])
    save(project / "roadie/b/1.png", np.full((32, 40), 99))
    for suffix in ("png", "npy"):
        (project / f"skyer/b/x.y.{suffix}").unlink()
    np.save(project / "skyer/top.npy", np.full((3, 32, 40), np.nan))
    (project / "empty").mkdir()
    project.config["teachers"]["none"] = {"predictions": "empty"}

    lines = faults(project, output="carer/out", validation={"images": "empty", "labels": "truth"})
    expected = [
        "there are 13 faults",
        "output: the output carer/out/labels overlaps the input carer",
        "target.images: images/a/1.png is not a readable image",
        "target.images: images/text.png is not a readable image",
        "target.images: images/top.jpg and images/top.png differ only in their suffix",
        "target.labels: truth lacks a/2.png",
        "target.labels: truth/b/1.png holds the ids 26, .* look like Cityscapes labelIds",
        "target.labels: truth/top.png: has its grey values in three channels",
        r"teachers.roadie: roadie/b/1.png holds the ids 99, .* Check `classes`",
        "teachers.roadie: roadie/top.png is 1x1, but",
        "teachers.skyer: skyer lacks b/x.y.png",
        "teachers.skyer: skyer/top.npy holds NaN",
        "teachers.none: empty holds no .png",
        "validation.images: empty holds no images",
    ]
    for pattern, line in zip(expected, lines, strict=True):
        assert re.match(pattern, line.strip())
    assert not (project / "carer/out").exists()


def test_a_file_that_was_sound_is_read_again_once_it_or_its_classes_change(project):
    assert is_perfect(project)
    assert "holds the ids 2" in faults(project, classes=["road", "sky"])[1]
    save(project / "truth/top.png", [[0]])
    assert "truth/top.png is 1x1" in faults(project, classes=CLASSES)[0]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM"])
def test_an_image_cut_short_anywhere_is_noticed(tmp_path, kind):
    noise = np.random.default_rng(0).integers(256, size=(16, 20, 3), dtype=np.uint8)
    Image.fromarray(noise).save(file := tmp_path / "it", kind)
    Frame("", file).verify()
    for size in reversed(range(int(0.95 * file.stat().st_size))):
        os.truncate(file, size)
        with pytest.raises(SegfuseError, match="not a readable image"):
            Frame("", file).verify()


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM"])
def test_an_image_with_a_damaged_header_is_read_or_named(tmp_path, kind):
    Image.new("RGB", (20, 16)).save(file := tmp_path / "it", kind)
    whole, errors = file.read_bytes(), []
    for place, bit in product(range(min(len(whole), 130)), (1, 4)):
        file.write_bytes(whole[:place] + bytes([whole[place] ^ bit]) + whole[place + 1 :])
        try:
            Frame("", file).read()
        except SegfuseError as error:
            errors.append(str(error))
    assert errors
    assert all(error.startswith(str(file)) for error in errors)


def test_too_many_pixels_are_refused_from_the_header(project):
    (project / "images/huge.ppm").write_bytes(b"P6 20000 20000 255 ")
    assert re.search(r"huge.ppm is too large: .* 178956970 pixels", faults(project)[0])


def test_a_validation_score_on_target_images_says_so(project, capsys, segfuse):
    for name, seed in {"copy": 0, "other": 50}.items():  # the first is the same as a/1
        project.add_image(f"val/{name}", seed)
    shutil.move(project / "images/val", project / "val")
    teacher = {"predictions": "skyer", "validation_predictions": "skyer/val"}
    validation = {"images": "val", "labels": "truth/val"}
    run_here(project, teachers={"one": teacher}, validation=validation)
    print_summary(read_plan(project.output / ".segfuse/plan.json"))
    warning = "not a held-out one: 1 of its 2 images are also target images"
    assert warning in capsys.readouterr().out
    assert warning in (project.output / "scores-caveats.txt").read_text()
    assert warning in segfuse("check", project.file)
