"""The whole config, and the rules that span its sections."""

from collections import Counter
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from segfuse.config.fusion import FusionSettings, read_variants, with_policy_read
from segfuse.config.sections import (
    TEACHER_KINDS,
    FormerStudent,
    Split,
    TeacherSettings,
    TrainedSettings,
)
from segfuse.config.students import (
    LABELS,
    STUDENT,
    Seeds,
    Student,
    StudentName,
    StudentSettings,
    labels_name,
    round_folder,
    round_name,
    seeded,
    student_folder,
    student_keys,
)
from segfuse.data import scenes
from segfuse.data.classes import ClassList
from segfuse.errors import SegfuseError, blamed_on, listed
from segfuse.judging.settings import JudgeSettings
from segfuse.names import match_keys
from segfuse.needs import Need
from segfuse.policies.choice import POLICIES
from segfuse.settings import Location, Settings
from segfuse.teachers.kinds.common import GivenTeacher
from segfuse.teachers.kinds.predictions import PredictionsSettings
from segfuse.training.recipe import ProbeRecipe

MOST_ROUNDS = 20


def _teacher_name(name: str) -> str:
    if name.casefold() in (*POLICIES, LABELS, STUDENT):
        raise SegfuseError(
            f"'{name}' has a meaning of its own, so it cannot name a teacher. Rename it."
        )
    return name


def _teacher(given: object) -> TeacherSettings:
    known = dict.fromkeys(key for kind in TEACHER_KINDS.values() for key in kind.model_fields)
    keys = match_keys(given, known, "key") if isinstance(given, dict) else {}
    kinds = [kind for key, kind in TEACHER_KINDS.items() if key in keys]
    if len(kinds) != 1:
        raise SegfuseError(f"a teacher needs exactly one of the keys {listed(TEACHER_KINDS)}.")
    return kinds[0].model_validate(keys)


TeacherName = Annotated[str, Field(min_length=1), AfterValidator(_teacher_name)]
AnyTeacher = Annotated[SerializeAsAny[Settings], BeforeValidator(_teacher)]


class Config(Settings):
    output: Location
    cache: Location | None = None
    softmax_scale: float = Field(default=1.0, ge=0, le=1)
    classes: ClassList
    source: Split | None = None
    target: Split
    validation: Split | None = None
    calibration: Split | None = None
    teachers: dict[TeacherName, AnyTeacher] = Field(min_length=1)
    fusion: FusionSettings = FusionSettings()
    compare: dict[Annotated[str, Field(min_length=1)], FusionSettings] = Field(default={})
    judge: JudgeSettings = JudgeSettings()
    probe: ProbeRecipe | None = None
    student: StudentSettings | None = StudentSettings()
    students: dict[StudentName, StudentSettings] = Field(default={})
    seeds: Seeds | None = None
    rounds: int = Field(default=1, ge=1, le=MOST_ROUNDS)

    @field_validator("fusion", "compare", mode="before")
    @classmethod
    def _read_policies(cls, given: object, info: ValidationInfo) -> object:
        if not {"classes", "teachers"} <= info.data.keys():  # which have errors of their own
            return {}
        read = read_variants if info.field_name == "compare" else with_policy_read
        return read(given, info.data["classes"], info.data["teachers"])

    @field_validator("student", "students", mode="before")
    @classmethod
    def _read_fusions_of_students(cls, given: object, info: ValidationInfo) -> object:
        def read(student: object) -> object:
            if not isinstance(student, dict):
                return student
            keys = student_keys(student)
            if (fusion := keys.pop("fusion", None)) and {"classes", "teachers"} <= info.data.keys():
                keys |= read_variants(
                    {"fusion": fusion}, info.data["classes"], info.data["teachers"]
                )
            return keys

        if info.field_name == STUDENT or not isinstance(given, dict):
            return read(given)
        students = {}
        for name, student in given.items():
            with blamed_on(name):
                students[name] = read(student)
        return students

    @model_validator(mode="after")
    def _teachers_have_their_splits(self) -> Self:
        for name, teacher in self.teachers.items():
            if isinstance(teacher, TrainedSettings) and not (
                self.source and self.source.has_labels
            ):
                raise SegfuseError(
                    f"teachers.{name} is trained here, so give `source:` images and labels."
                )
            for split in ("validation", "calibration"):
                is_given = isinstance(teacher, PredictionsSettings) and teacher.folder(split)
                if is_given and split not in self.splits:
                    raise SegfuseError(
                        f"teachers.{name} has `{split}_predictions:`, so give `{split}:` too."
                    )
        return self

    @model_validator(mode="after")
    def _splits_serve_their_purpose(self) -> Self:
        for name, purpose in {"validation": "scoring", "calibration": "weighing teachers"}.items():
            if name in self.splits and not self.splits[name].has_labels:
                raise SegfuseError(f"{name} is for {purpose}, so give it `labels:`, or remove it.")
        if any(split.scenes for split in self.splits.values()) and self.classes != scenes.CLASSES:
            raise SegfuseError("`scenes:` have classes of their own. Set `classes: scenes`.")
        return self

    @model_validator(mode="after")
    def _fusions_have_what_they_need(self) -> Self:
        if Need.SOFTMAX in self.needs and not self.softmax_scale:
            raise SegfuseError(
                "'mean', 'end', 'end2', and `min_certainty` for 'channel', need softmax maps, so "
                "raise `softmax_scale:`."
            )
        if self.compare and not self.target.has_labels:
            raise SegfuseError("compare is for scoring, so give `target.labels`, or remove it.")
        if Need.TRUTH in self.needs and not self.target.has_labels:
            raise SegfuseError(
                "the policy or objective 'oracle' needs ground truth. Give `target.labels`, or "
                "choose another."
            )
        return self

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
                "rounds: a fixed policy would never choose a former student. Use 'auto', or "
                "remove `rounds:`."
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
        return ({STUDENT: self.student} if self.student else {}) | self.students

    @property
    def trainees(self) -> dict[str, Student]:
        """Each seed of each student."""
        groups = [seeded(name, each, self.seeds) for name, each in self.all_students.items()]
        return reduce(or_, groups, {})

    @property
    def own_fusions(self) -> dict[str, FusionSettings]:
        """Of the students that do not learn from the run's labels."""
        return {name: s.own_fusion for name, s in self.all_students.items() if s.own_fusion}

    @property
    def label_folders(self) -> dict[str, str]:
        """Each set of fused labels, by the name of its scores."""
        rounds = {round_name(n): round_folder(n) for n in range(1, self.rounds)}
        owners = rounds | {name: student_folder(name) for name in self.own_fusions}
        return {labels_name(o): f"{folder}/{LABELS}" for o, folder in owners.items()} | {
            LABELS: LABELS
        }

    @property
    def fusions(self) -> list[FusionSettings]:
        return [self.fusion, *self.compare.values(), *self.own_fusions.values()]

    @property
    def cache_folder(self) -> Path:
        return self.cache or self.output / "cache"

    @property
    def splits(self) -> dict[str, Split]:
        splits = {
            "source": self.source,
            "target": self.target,
            "validation": self.validation,
            "calibration": self.calibration,
        }
        return {name: split for name, split in splits.items() if split}

    def needs_of(self, fusion: FusionSettings) -> Need:
        return fusion.needs(len(self.teachers), has_probes=self.probe is not None)

    @property
    def needs(self) -> Need:
        of_students = [student.needs for student in self.all_students.values()]
        return reduce(or_, [*map(self.needs_of, self.fusions), *of_students])

    @property
    def inputs(self) -> list[Path]:
        """The user's files and folders."""
        paths = [path for split in self.splits.values() for path in (split.images, split.labels)]
        for teacher in self.teachers.values():
            paths += teacher.inputs if isinstance(teacher, GivenTeacher) else []
        paths += [s.weights for s in self.all_students.values() if isinstance(s.weights, Path)]
        return [path for path in paths if path]
