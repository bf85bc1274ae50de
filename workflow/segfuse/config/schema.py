"""The whole config, with the students, seeds and rounds that follow the labels."""

from collections import Counter
from functools import reduce
from operator import or_
from typing import Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from segfuse.config.fusion import FusionSettings
from segfuse.config.labelling import LabellingConfig
from segfuse.config.sections import FormerStudent
from segfuse.config.students import (
    LABELS,
    STUDENT,
    FurtherStudent,
    Seeds,
    Student,
    StudentName,
    StudentSettings,
    labels_name,
    read_student,
    round_folder,
    round_name,
    seeded,
    student_folder,
)
from segfuse.errors import SegfuseError, blamed_on, listed
from segfuse.needs import Need
from segfuse.policies.choice import POLICIES
from segfuse.training.recipe import Recipe

MOST_ROUNDS = 20


class Config(LabellingConfig):
    student: StudentSettings | None = StudentSettings()
    """The [settings](#students) of the network that learns from the labels, or `null` for none."""
    students: dict[StudentName, FurtherStudent] = Field(default={})
    """[Further students](#further-students), by name."""
    seeds: Seeds | None = None
    """Train each student [several times](experiments.md#seeds): a number, or a list of seeds."""
    rounds: int = Field(default=1, ge=1, le=MOST_ROUNDS)
    """Each round's student [joins the teachers](experiments.md#rounds) of the next."""

    @field_validator("student", mode="before")
    @classmethod
    def _read_student(cls, given: object, info: ValidationInfo) -> object:
        return read_student(given, StudentSettings, info.data)

    @field_validator("students", mode="before")
    @classmethod
    def _read_students(cls, given: object, info: ValidationInfo) -> object:
        if not isinstance(given, dict):
            return given
        students = {}
        for name, student in given.items():
            with blamed_on(name):
                students[name] = read_student(student, FurtherStudent, info.data)
        return students

    @model_validator(mode="after")
    def _rounds_can_differ(self) -> Self:
        if self.rounds == 1:
            return self
        if not self.student or self.student.objective == "oracle":
            raise SegfuseError(
                "rounds: each round's `student:` joins the teachers, so there must be one, and it "
                "must not be an oracle. Change it, or remove `rounds:`."
            )
        fusion = self.student.own_fusion or self.fusion
        if fusion.method == "channel" and fusion.policy not in tuple(POLICIES):
            raise SegfuseError(
                "rounds: a fixed policy would never choose a former student. Use 'auto'. Or "
                "remove `rounds:`, and give rounds/N/student as the `checkpoint:` of a teacher."
            )
        return self

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        seeds = [name for name, student in self.trainees.items() if name != student.group]
        formers = [round_name(number) for number in range(1, self.rounds)]
        made = [STUDENT, *self.students, *seeds, *formers, *self.label_folders]
        # Those that segfuse makes name folders, and some disks ignore letter case.
        folded = Counter(name.casefold() for name in made)
        exact = Counter([*self.teachers, *self.compare, *made])
        if taken := [name for name in exact if exact[name] > 1 or folded[name.casefold()] > 1]:
            raise SegfuseError(
                f"{listed(taken)} already has a row in the scores. Choose another name in "
                "`teachers:`, `compare:` or `students:`."
            )
        return self

    def in_round(self, number: int) -> Self:
        """With the former students as teachers. Only the last round has all the students."""
        formers = {round_name(n): FormerStudent(round=n) for n in range(1, number)}
        changes: dict[str, object] = {"teachers": self.teachers | formers}
        if number < self.rounds:
            first = self.seeds[:1] if isinstance(self.seeds, tuple) else None
            changes |= {"students": {}, "compare": {}, "seeds": first, "rounds": number}
        return self.model_copy(update=changes)

    @property
    def all_students(self) -> dict[str, StudentSettings]:
        return {**({STUDENT: self.student} if self.student else {}), **self.students}

    @property
    def trainees(self) -> dict[str, Student]:
        """Each seed of each student."""
        groups = [seeded(name, each, self.seeds) for name, each in self.all_students.items()]
        return reduce(or_, groups, {})

    @property
    def first_seeds(self) -> dict[str, str]:
        """Each student's first trainee."""
        return {
            name: next(iter(seeded(name, it, self.seeds))) for name, it in self.all_students.items()
        }

    @property
    def own_fusions(self) -> dict[str, FusionSettings]:
        """Of the students that do not learn from the run's labels."""
        return {name: s.own_fusion for name, s in self.all_students.items() if s.own_fusion}

    @property
    def label_folders(self) -> dict[str, str]:
        """Each set of fused labels, by the name of its scores."""
        rounds = {round_name(n): round_folder(n) for n in range(1, self.rounds)}
        owners = rounds | {name: student_folder(name) for name in self.own_fusions}
        others = {labels_name(owner): f"{folder}/{LABELS}" for owner, folder in owners.items()}
        return others | {LABELS: LABELS}

    @property
    def fusions(self) -> list[FusionSettings]:
        return [*super().fusions, *self.own_fusions.values()]

    @property
    def needs(self) -> Need:
        return reduce(or_, [student.needs for student in self.all_students.values()], super().needs)

    @property
    def recipes(self) -> dict[str, Recipe]:
        return super().recipes | self.all_students
