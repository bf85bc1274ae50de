import shutil

import numpy as np
import pytest
import torch
import yaml
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image

import definitions
from projects import NAMES, TEACHERS, read, save


@pytest.fixture
def fuse(segfuse, project):
    def call(*flags, teachers=TEACHERS, output="out", fails=False):
        folders = [project / teacher for teacher in teachers]
        return segfuse(
            "fuse", *folders, "-o", project / output, "--classes", 3, *flags, fails=fails
        )

    return call


def test_pixel_gives_palette_pngs_of_the_ids(fuse, project):
    fuse("--method", "pixel")
    for name in NAMES:
        assert_array_equal(
            read(project / f"out/{name}.png"), definitions.pixel(project.stack(name))
        )
    with Image.open(project / "out/top.png") as image:
        assert image.mode == "P"
        assert len(image.convert("RGB").getcolors()) == 3


def test_the_oracle_finds_each_expert(fuse, project):
    fuse("--policy", "oracle", "--truth", project / "truth")
    assert project.policy() == {"0": "roadie", "1": "skyer", "2": "carer"}
    for name in NAMES:
        assert_array_equal(read(project / f"out/{name}.png"), read(project / f"truth/{name}.png"))


def test_one_teacher_as_the_policy(fuse, project):
    fuse("--policy", "skyer")
    assert_array_equal(read(project / "out/top.png"), read(project / "skyer/top.png"))


@pytest.mark.parametrize(
    "text",
    [
        "0: carer\n1: roadie\n2: null\n",
        "\ufeff# mine\r\n\r\n'2':\r\n1: Roadie\r\n0:   CARER  \r\n",
        '{"0": "carer", "1": "roadie", "2": null}',
    ],
)
def test_a_policy_file(fuse, project, text):
    (project / "mine.yaml").write_bytes(text.encode())
    fuse("--policy", project / "mine.yaml", "--kernel", 5)
    expected = definitions.channel(project.stack("top"), [2, 0, None], 5)
    assert_array_equal(read(project / "out/top.png"), expected)


def test_a_random_policy_follows_the_seed_and_not_names_or_order(fuse, project):
    shutil.copytree(project / "roadie", project / "zebra")
    policies = set()
    for seed in range(6):
        fuse("--policy", "random", "--seed", seed)
        fuse(
            "--policy",
            "random",
            "--seed",
            seed,
            teachers=["carer", "skyer", "zebra"],
            output="again",
        )
        again = (project / "again/policy.yaml").read_text().replace("zebra", "roadie")
        assert yaml.safe_load(again) == project.policy()
        policies.add(tuple(project.policy().values()))
    assert len(policies) > 2


def test_ties_are_not_broken_by_names_or_order(fuse, project):
    """All of the truth is ignored, so no teacher is better than another."""
    for path in (project / "truth").rglob("*.png"):
        save(path, np.full_like(read(path), 255))
    flags = "--policy", "oracle", "--truth", project / "truth"
    fuse(*flags)
    for old, new in zip(TEACHERS, "abc", strict=True):
        (project / old).rename(project / new)
    for order in ("abc", "cab", "bca"):
        fuse(*flags, teachers=order, output=order + "-out")
        assert_array_equal(read(project / f"{order}-out/top.png"), read(project / "out/top.png"))


def test_mean_enlarges_small_maps_bilinearly(fuse, project):
    random, total = np.random.default_rng(0), 0
    for teacher, size in zip(TEACHERS, [(8, 10), (5, 7), (32, 40)], strict=True):
        softmax = random.dirichlet(np.ones(3), size).transpose(2, 0, 1)
        np.save(project / f"{teacher}/top.npy", softmax)
        total += torch.nn.functional.interpolate(
            torch.tensor(softmax)[None], (32, 40), mode="bilinear"
        )[0]
    fuse("--method", "mean")
    best = total.topk(2, dim=0)
    is_clear = (best.values[0] - best.values[1] > 6 / 255).numpy()  # beyond what uint8 rounds off
    assert is_clear.mean() > 0.9
    assert_array_equal(read(project / "out/top.png")[is_clear], best.indices[0].numpy()[is_clear])


def test_softmax_maps_alone_will_do(fuse, project):
    expected = definitions.pixel(project.stack("top"))
    for teacher in TEACHERS:
        (project / f"{teacher}/top.png").unlink()
    np.savez(project / "carer/top.npz", np.load(project / "carer/top.npy") / 255)
    (project / "carer/top.npy").unlink()
    fuse("--method", "pixel")
    assert_array_equal(read(project / "out/top.png"), expected)


def test_labels_match_a_rotated_photo_as_it_is_shown(fuse, project):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (32, 40)).save(project / "images/top.JPG", exif=exif)
    (project / "images/top.png").unlink()
    fuse("--method", "pixel", "--images", project / "images")
    assert read(project / "out/top.png").shape == (32, 40)


def test_folders_of_one_name_are_told_apart(fuse, project):
    fuse("--policy", project / "skyer/a", teachers=["roadie/a", "skyer/a"])
    assert_array_equal(read(project / "out/1.png"), read(project / "skyer/a/1.png"))


def test_a_corrected_label_is_kept(fuse, project, caplog):
    fuse("--policy", "skyer")
    save(project / "out/top.png", np.zeros((32, 40)))
    fuse("--policy", "carer")
    assert not read(project / "out/top.png").any()
    assert "Kept your edits to top" in caplog.text
    assert_array_equal(read(project / "out/a/1.png"), read(project / "carer/a/1.png"))


def test_files_of_others_are_never_overwritten(fuse, project):
    before = {path: path.read_bytes() for path in (project / "truth").rglob("*.*")}
    assert "no record of writing" in fuse("--policy", "skyer", output="truth", fails=True)
    assert {path: path.read_bytes() for path in (project / "truth").rglob("*.*")} == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--policy", "certainty"], "Give --images"),
        (["--min-certainty", "90"], "less than or equal to 1"),
        (["--preset", "release"], "Did you mean 'released'?"),
        (["--backbone", "nowhere"], "there is no folder"),
        (["--policy", "oracle"], "--truth"),
        (["--policy", "skier"], "Did you mean 'skyer'?"),
        (["--method", "pixle"], "Did you mean 'pixel'?"),
        (["--kernel", "4"], "odd"),
        (["--classes", "256"], "1 to 255 classes"),
        (["--classes", "2", "--method", "pixel"], "holds the ids 2"),
    ],
)
def test_bad_options(fuse, flags, message):
    assert message in fuse(*flags, fails=True)


@pytest.mark.parametrize(
    ("softmax", "message"),
    [
        (None, "has no softmax map"),
        (np.full((3, 32, 40), 15, np.uint8), "add up to 45"),
        (np.full((3, 32, 40), np.nan), "holds NaN"),
        (np.full((32, 40, 4), 64, np.uint8), "should have 3 classes"),
        (np.full((3, 33, 40), 85, np.uint8), "at most (32, 40)"),
        (np.array([{"pickled": "code"}]), "not a whole NumPy file"),
    ],
)
def test_bad_softmax_maps(fuse, project, softmax, message):
    (project / "skyer/top.npy").unlink()
    if softmax is not None:
        np.save(project / "skyer/top.npy", softmax)
    error = fuse("--method", "mean", fails=True)
    assert message in error
    assert str(project / "skyer") in error


def test_bad_folders(fuse, project):
    assert "overlaps the input" in fuse("--method", "pixel", output="skyer/out", fails=True)
    assert "is not a folder" in fuse("--method", "pixel", teachers=["nowhere"], fails=True)
    path = project / "skyer/top.png"
    path.write_bytes(path.read_bytes()[:100])
    assert f"{path} is not a readable image" in fuse("--method", "pixel", fails=True)
    for file in (project / "skyer").glob("top.*"):
        file.unlink()
    assert "skyer lacks top.png" in fuse("--method", "pixel", fails=True)
