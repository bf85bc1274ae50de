"""What is refused before any job starts. `open_plan` is what the Snakefile calls."""

import re

import pytest

from projects import CLASSES, save
from segfuse.errors import SegfuseError
from segfuse.pipeline.plan import open_plan


def plan(file, **overrides):
    return open_plan([file], overrides, is_main_process=True)


def only(**keys):
    return {"teachers": {"one": keys}}


def teacher(**keys):
    return only(predictions="roadie", **keys)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"teacher": {}}, "unknown key 'teacher'. Did you mean 'teachers'?"),
        ({"fusion": {"kernal": 3}}, "fusion: unknown key 'kernal'. Did you mean 'kernel'?"),
        ({"student": {"epoch": 3}}, "student: unknown key 'epoch'. Did you mean 'epochs'?"),
        ({"teachers": {"a": {"prediction": "x"}}}, "teachers.a: unknown key 'prediction'. Did you"),
        (teacher(epochs=3), "teachers.one: unknown key 'epochs'"),
        (teacher(train="source_only"), "exactly one of the keys"),
        ({"teachers": {}}, "teachers: "),
        ({"teachers": {"student": {"predictions": "roadie"}}}, "cannot name a teacher"),
        ({"teachers": {"agreement": {"predictions": "roadie"}}}, "cannot name a teacher"),
        ({"teachers": {"a": {"train": "source_only"}}}, "give `source:`"),
        ({"teachers": {"a": {"checkpoint": "images/top.png"}}}, "not a whole checkpoint"),
        ({"classes": ["road", "mean"]}, "cannot name a class"),
        ({"classes": ["road", "road"]}, "listed twice"),
        ({"classes": "cityscape"}, "Did you mean 'cityscapes'?"),
        ({"fusion": {"kernel": 4}}, "fusion.kernel: must be a positive odd number"),
        ({"fusion": {"kernel": "big"}}, "fusion.kernel: Input should be a valid integer"),
        ({"fusion": {"policy": "orakle"}}, "Did you mean 'oracle'?"),
        ({"fusion": {"policy": {"road": "skyer"}}}, "no teacher is given for sky, car"),
        ({"fusion": {"policy": dict.fromkeys(CLASSES, "skier")}}, "Did you mean 'skyer'?"),
        ({"student": {"network": "deeplabv3-mobilenetv2"}}, "student.network: unknown network"),
        ({"student": {"batch": 1}}, "student: a batch of 1 is too small"),
        ({"target": "images"}, "target: expected a section"),
        ({"target": {"images": "images"}}, "'oracle' needs ground truth"),
        ({"target": {"images": "nowhere", "labels": "truth"}}, "nowhere is not a folder"),
        ({"target": {"images": "images", "labels": "truth/a"}}, "lacks a/1.png"),
        ({"target": {"scenes": 3}}, "Set `classes: scenes`"),
        ({"validation": {"images": "images"}}, "give it `labels:`"),
        ({"output": "images/out"}, "overlaps the input"),
        ({"cache": "."}, "overlaps the input"),
        (teacher(classes=["road", "sky", "bus"]), "the run lacks the teacher's classes bus"),
        (
            teacher(class_map={"raod": "sky"}),
            "teachers.one: class_map: unknown class of the teacher",
        ),
        (
            teacher(class_map={"car": None})
            | {"fusion": {"policy": dict.fromkeys(CLASSES, "one")}},
            "gives the class 'car' to 'one', which lacks it",
        ),
        (only(checkpoint="images/top.png", network="dacs", beta=1), "dacs has one head"),
        (only(checkpoint="images/top.png", network="dacs", mean=0.5), "Set `pixel_range:`"),
        (only(checkpoint="images/top.png", network="crst", mean=120), "Set `pixel_range:`"),
        (only(checkpoint="images/top.png", network="crst", size=[9, 8]), "such as 1024x512"),
        (only(model="images/top.png"), "does not end in .onnx"),
        (only(model="weights/mine.onnx"), "there is no file"),
        (only(model="images"), "config.json"),
        (only(factory="nets"), "expected module:function"),
        (only(factory="no.such:network"), "there is no module 'no.such'"),
        (only(factory="json:loads", environment="nowhere"), "no conda environment"),
        ({"student": {"network": "deeplabv2-drn-d-54"}}, "no ImageNet weights for DRN"),
        ({"softmax_scale": 0, "fusion": {"method": "mean"}}, "raise `softmax_scale:`"),
        ({"softmax_scale": 0, "compare": ["released"]}, "raise `softmax_scale:`"),
        ({"judge": {"backbone": "images/nowhere"}}, "judge.backbone: there is no folder"),
        ({"judge": {"backbone": "images"}}, "save_pretrained"),
        ({"compare": ["pixle"]}, "compare: unknown method, policy or preset 'pixle'. Did you"),
        ({"compare": ["pixel", "Pixel"]}, "'pixel' is given twice"),
        ({"compare": "pixel, mean"}, "expected a list"),
        ({"compare": {"skyer": "pixel"}}, "skyer already has a row"),
        ({"compare": {"mine": {"policy": "skier"}}}, "compare: mine: policy: 'skier' is no"),
        ({"compare": {"mine": {"kernel": 2}}}, "compare.mine.kernel: must be a positive odd"),
        ({"compare": ["pixel"], "fusion": {}, "target": {"images": "images"}}, "compare is for"),
        ({"calibration": {"images": "images"}}, "give it `labels:`"),
        ({"calibration": {"images": "images/a", "labels": "truth/b"}}, "there is no image for"),
        ({"calibration": {"images": "images", "labels": "truth"}}, "none is left to score"),
        (
            {"calibration": {"images": "truth/a", "labels": "truth/a"}, "fusion": {}},
            "teachers.roadie: it has no predictions for the calibration images",
        ),
        (teacher(calibration_predictions="skyer"), "give `calibration:` too"),
    ],
)
def test_a_bad_config_is_refused_and_writes_nothing(project, changes, message):
    with pytest.raises(SegfuseError, match=re.escape(message)):
        plan(project.write(**changes))
    assert not project.output.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("output: a\noutput: b", "line 2: 'output' is given twice"),
        ("output: a\nOutput: b", "'output' is given twice"),
        ("null: a", "unknown key 'null'"),
        ("output:\xa0a\nclasses: 3", "no-break spaces"),
        ("target:\n  images:\xa0a", "line 2 holds no-break spaces"),
        ("- a list", "key: value"),
        ("a: [", "not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: " + "[" * 500, "nested more than 20"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)),
            "aliases",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_bad_yaml(project, text, message):
    project.file.write_text(text)
    with pytest.raises(SegfuseError, match=message):
        plan(project.file)


def test_a_config_as_people_type_it_means_the_same(project):
    clean = plan(project.write())
    text = project.file.read_text().replace("fusion", "Fusion").replace("oracle", "ORACLE")
    project.file.write_bytes(f"\ufeff# café\n\n{text}".replace("\n", "\r\n").encode())
    assert plan(project.file) == clean


def test_names_stay_text(project):
    project.file.write_text(
        project.write().read_text().replace("- road\n- sky\n- car", "- no\n- 010\n- 1.0")
    )
    assert plan(project.file).config.classes == ("no", "010", "1.0")


def test_overrides_replace_single_keys_and_start_at_the_current_folder(
    project, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    file = project.write(student={})
    config = plan(file, output="here", student="null", fusion={"policy": "skyer"}).config
    assert config.output == tmp_path / "here"
    assert config.target.images == project / "images"
    assert (config.student, config.fusion.policy, config.fusion.kernel) == (None, "skyer", 3)


def test_two_images_cannot_share_a_label_file(project):
    save(project / "images/top.jpg", [[0]])
    with pytest.raises(SegfuseError, match="differ only in their suffix"):
        plan(project.write())


@pytest.mark.parametrize(
    "name", ["labels/top.png", "policy.yaml", "scores.csv", "disagreement.csv", "cache/notes.txt"]
)
def test_a_file_of_the_user_in_the_way(project, name):
    (project.output / name).parent.mkdir(parents=True)
    (project.output / name).write_text("mine")
    with pytest.raises(SegfuseError, match=name.split("/")[0]):
        plan(project.write())


@pytest.mark.parametrize("value", ["!!int big", "!!int ''", "!!bool maybe", "!!timestamp 3"])
def test_a_value_that_belies_its_tag_is_refused(project, value):
    project.file.write_text(project.write().read_text().replace("kernel: 3", f"kernel: {value}"))
    with pytest.raises(SegfuseError, match=r"my\.yaml: is not valid YAML"):
        plan(project.file)
