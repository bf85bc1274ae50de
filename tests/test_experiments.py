"""Several students, seeds and rounds, and the tables that compare them."""

import json
import shutil
from statistics import mean, stdev

import numpy as np
import pytest

from learning import run_here
from projects import CLASSES, NAMES, TINY, Project, read, read_scores, read_table, save, work_done
from segfuse.config.loading import load_config
from segfuse.data.classes import BUILT_IN
from segfuse.data.images import find_frames
from segfuse.errors import SegfuseError
from segfuse.pipeline.plan import open_plan, read_plan
from segfuse.report.scores import Score
from segfuse.report.seeds import spreads
from segfuse.training.recipe import Recipe

STUDENTS = {
    "soft": {"objective": "end2"},
    "voted": {"fusion": "pixel"},
    "best": {"objective": "oracle"},
}


def weights(project, folder):
    return (project.output / folder / "model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("template") / "project").create()
    validation = {"images": "images/a", "labels": "truth/a"}
    run_here(project, validation=validation, student=TINY, students=STUDENTS, seeds=[3, 1])
    return project


def test_each_student_and_seed_is_a_network_of_its_own(template):
    folders = ["student", "students/student-seed-1"]
    folders += [f"students/{name}{seed}" for name in STUDENTS for seed in ("", "-seed-1")]
    assert len({weights(template, folder) for folder in folders}) == 6
    # These teachers fuse to the very ground truth.
    assert weights(template, "student") == weights(template, "students/best")


def test_seeds_give_a_mean_and_a_standard_deviation(template):
    scores, rows = read_scores(template.output), read_table(template.output / "seeds.csv")
    assert len(rows) == 4 * 2 * (len(CLASSES) + 1)
    for row in rows:
        name, *rest = row["name"], row["split"], row["class"]
        single = [scores[f"{name}-seed-{seed}", *rest] for seed in (3, 1)]
        assert float(row["iou"]) == scores[name, *rest] == pytest.approx(mean(single), abs=1e-3)
        assert float(row["standard_deviation"]) == pytest.approx(stdev(single), abs=1e-3)


def test_the_spread_on_paper():
    ious = {"a": [10, 50, np.nan], "b": [20, 50, np.nan], "c": [60, 50, 10], "other": [0, 0, 0]}
    (found,) = spreads([Score(name, "target", iou) for name, iou in ious.items()], {"it": [*"abc"]})
    assert found.mean.tolist() == pytest.approx([30, 50, 10, 35])
    assert found.deviation.tolist() == pytest.approx([700**0.5, 0, np.nan, 5], nan_ok=True)
    assert found.score.miou == 35


def test_the_table_of_students(template):
    scores = read_scores(template.output)
    rows = {row["name"]: row for row in read_table(template.output / "students.csv")}
    taught_by = {"student": "labels", "soft": "soft-labels", "voted": "voted-labels"}
    for name, labels in taught_by.items():
        row = rows[name]
        assert int(row["parameters"]) == 1_811_712 + 4 * 3 * (320 * 9 + 1)
        assert float(row["milliseconds"]) > 0
        assert float(row["before_target"]) == scores[labels, "target", "mean"]
        assert float(row["after_target"]) == scores[name, "target", "mean"]
        assert float(row["after_validation"]) == scores[name, "validation", "mean"]
        assert float(row["oracle_validation"]) == scores["best", "validation", "mean"]
    assert rows["best"]["before_target"] == ""
    assert scores["voted-labels", "target", "mean"] < scores["labels", "target", "mean"]


def test_only_the_oracle_learns_from_ground_truth(template, finished):
    save(finished / "truth/top.png", np.zeros((32, 40)))
    run_here(finished, fusion={"policy": template.policy(), "kernel": 3}, seeds=[3])
    for folder in ["student", *(f"students/{name}" for name in STUDENTS)]:
        is_same = weights(finished, folder) == weights(template, folder)
        assert is_same == (folder != "students/best")
    assert not (finished.output / "seeds.csv").exists()


def test_not_even_an_oracle_stops_early_by_ground_truth(project):
    student = TINY | {"objective": "oracle", "early_stopping": True}
    _, (held_back,) = Recipe(early_stopping=True).hold_back(find_frames(project / "images"))
    save(project / f"truth/{held_back.name}.png", np.full(held_back.shape, 255))
    run_here(project, student=student, fusion={"method": "pixel"})
    scores = [
        row["held_back_miou"] for row in read_table(project.output / "curves/student/curves.csv")
    ]
    assert min(map(float, scores)) > 0


def test_a_further_seed_trains_only_that(finished, caplog):
    swapped = [weights(finished, each) for each in ("students/student-seed-1", "student")]
    with caplog.at_level("INFO", "segfuse"):
        run_here(finished, students={}, seeds=[1, 3, 4])
    assert caplog.text.count("Training ") == 1
    folders = ["student", "students/student-seed-3"]
    assert [weights(finished, each) for each in folders] == swapped


def test_each_student_teaches_the_next_round(project):
    teachers = {name: {"predictions": name} for name in ["roadie", "skyer"]}
    run_here(project, teachers=teachers, fusion={"method": "mean"}, student=TINY)
    first, labels = weights(project, "student"), project.label("top")
    work = work_done(project.run("student", rounds=2))
    assert [job for job in work if "train" in job] == ["train_student student"]
    assert weights(project, "rounds/1/student") == first != weights(project, "student")
    assert (read(project.output / "rounds/1/labels/top.png") == labels).all()
    run_here(project)
    assert {"round-1", "round-1-labels"} < {name for name, _, _ in read_scores(project.output)}

    by_hand = Project(shutil.copytree(project.folder, project.folder.with_name("by hand")))
    former = {"former": {"checkpoint": "out/rounds/1/student"}}
    run_here(by_hand, output="other", teachers=teachers | former, fusion={"method": "mean"})
    for name in NAMES:
        assert (read(by_hand / f"other/labels/{name}.png") == project.label(name)).all()


def test_each_round_has_its_own_judge_and_policy(project):
    run_here(project, fusion={}, judge={"patches": 64}, student=TINY, rounds=3)
    for folder, formers in [("rounds/1", 0), ("rounds/2", 1), (".", 2)]:
        candidates = {
            row["candidate"] for row in read_table(project.output / folder / "candidates.csv")
        }
        assert sum("round-" in name for name in candidates) == formers
    plan = open_plan([project.file], {}, True)
    assert all(plan.receipt(job_id).exists() for job_id in plan.jobs)


def test_students_start_from_the_settings_of_student(project):
    student = {"epochs": 3, "Batch": 4, "weights": None, "fusion": "pixel", "crop": "WHOLE"}
    students = {"same": None, "own": {"steps": 5, "objective": "end", "preset": "released"}}
    plan = open_plan([project.write(student=student, students=students)], {}, True)
    same, own = plan.config.students.values()
    assert same.model_dump(exclude={"seeds"}) == plan.config.student.model_dump()
    assert (own.epochs, own.steps, own.batch, own.optimiser) == (None, 5, 4, "nesterov")
    plan.start()
    assert read_plan(plan.file).config == plan.config


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"student": {"seeds": 3}}, "student: `seeds:` is for the whole run"),
        ({"seeds": [1, 1]}, "seeds: a seed is listed twice"),
        ({"seeds": 0}, "1 to 100 seeds"),
        ({"students": {"../up": {}}}, "names a folder"),
        ({"students": {"skyer": {}}}, "skyer already has a row"),
        ({"students": {"a": {}, "A": {}}}, "already has a row"),
        ({"students": {"a": {"epoch": 3}}}, "students.a: unknown key 'epoch'"),
        ({"students": {"a": {"fusion": "pixl"}}}, "Did you mean 'pixel'"),
        ({"student": {"epochs": 1, "steps": 1}}, "both set the length"),
        ({"student": {"batch": 6, "devices": 4}}, "Raise `batch:` to 8"),
        ({"student": {"crop": "big"}}, "student.crop: expected width x height"),
        ({"student": {"class_balance": 2}}, "student.class_balance: "),
        ({"student": {"objective": "end"}, "softmax_scale": 0}, "need softmax maps"),
        (
            {"student": {"objective": "oracle"}, "fusion": {}, "target": {"images": "images"}},
            "needs ground truth",
        ),
        ({"rounds": 2}, "there must be one"),
        ({"rounds": 2, "student": {}, "fusion": {"policy": "skyer"}}, "a fixed policy"),
    ],
)
def test_bad_settings_are_explained(project, changes, message):
    with pytest.raises(SegfuseError) as error:
        load_config([project.write(**changes)], {})
    assert message in str(error.value)


def test_synthias_three_means_on_paper(project, segfuse):
    """The teacher takes terrain, truck and train for road, and walls for fences."""
    names = BUILT_IN["cityscapes"]
    wrong = {"terrain": "road", "truck": "road", "train": "road", "wall": "fence"}
    save(project / "one/images/a.png", np.zeros((1, 19)))
    save(project / "one/truth/a.png", [range(19)])
    save(project / "one/teacher/a.png", [[names.index(wrong.get(name, name)) for name in names]])
    expected = {"miou_19": 1375 / 19, "miou_16": 1375 / 16, "miou_13": 1225 / 13}
    target = {"images": "one/images", "labels": "one/truth"}
    teachers = {"it": {"predictions": "one/teacher"}}
    run_here(project, classes="cityscapes", target=target, teachers=teachers)
    row = read_table(project.output / "synthia.csv")[0]
    assert {key: float(row[key]) for key in expected} == pytest.approx(expected, abs=1e-3)
    folders = project / "one/teacher", project / "one/truth"
    printed = json.loads(segfuse("score", *folders, "--classes", "cityscapes", "--json"))
    assert {key: printed[key] for key in expected} == pytest.approx(expected)
