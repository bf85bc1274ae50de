"""The tables that go into the report, and into LaTeX files beside their CSV files."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from segfuse.data.classes import Classes
from segfuse.policies.evidence import Policy
from segfuse.report import diagnostics, scores, seeds, students
from segfuse.report.tables import LATEX_FOLDER, Table, by_class


class Published(NamedTuple):
    title: str
    explanation: str
    table: Table
    csv: str
    name: str

    @property
    def latex(self) -> str:
        return f"{LATEX_FOLDER}/{self.name}.tex"


def of_scores(found: Sequence[scores.Score], classes: Classes) -> Iterator[Published]:
    for split in ("target", "validation"):
        if own := [score for score in found if score.split == split]:
            text = "Against the ground truth, by the Cityscapes rules."
            table = scores.iou_table(own, classes)
            title = f"IoU on the {split} images"
            yield Published(title, text, table, scores.FILE_NAME, split)


def of_bounds(diagnosis: diagnostics.Diagnosis, policy: Policy) -> Published:
    headings = ["Its IoU", "Lower bound", "Fused", "Upper bound"]
    columns = dict(
        zip(headings, map(diagnosis.by_class.__getitem__, diagnostics.BOUNDS), strict=True)
    )
    table = by_class("IoU (%)", tuple(policy), {"Teacher": list(policy.values()), **columns})
    text = (
        "A class's IoU if it lost each contest that it should win and won each other (S7), or the "
        "reverse (S6). This is before `fill`, `outsiders`, `min_certainty` and your corrections."
    )
    return Published("The bounds", text, table, diagnostics.BY_CLASS, "bounds")


def of_seeds(spreads: Sequence[seeds.Spread], classes: Classes) -> Published:
    text, table = "The mean and the standard deviation.", seeds.seeds_table(spreads, classes)
    return Published("Seeds", text, table, seeds.FILE_NAME, "seeds")


def of_students(entries: Sequence[students.Entry], found: Sequence[scores.Score]) -> Published:
    cost = entries[0].cost
    table = students.students_table(entries, found)
    meanings = [f'"{name}" is {it}.' for name, it in students.MIOUS.items() if name in table.header]
    timing = f"The time is for one image of {cost.image_size} on: {cost.device}."
    text = " ".join([timing, *meanings])
    return Published("Students", text, table, students.FILE_NAME, "students")
