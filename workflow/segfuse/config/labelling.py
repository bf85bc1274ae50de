"""The config up to the labels, and the rules that span those sections."""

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
    Split,
    TeacherSettings,
    TrainedSettings,
)
from segfuse.config.students import (
    LABELS,
    STUDENT,
)
from segfuse.data import scenes
from segfuse.data.classes import ClassList
from segfuse.errors import SegfuseError, listed
from segfuse.judging.settings import JudgeSettings
from segfuse.names import match_keys
from segfuse.needs import Need
from segfuse.policies.choice import POLICIES
from segfuse.settings import Location, Settings
from segfuse.teachers.kinds.common import GivenTeacher
from segfuse.teachers.kinds.predictions import PredictionsSettings
from segfuse.training.recipe import ProbeRecipe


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


class LabellingConfig(Settings):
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

    @field_validator("fusion", "compare", mode="before")
    @classmethod
    def _read_policies(cls, given: object, info: ValidationInfo) -> object:
        if not {"classes", "teachers"} <= info.data.keys():  # which have errors of their own
            return {}
        read = read_variants if info.field_name == "compare" else with_policy_read
        return read(given, info.data["classes"], info.data["teachers"])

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

    @property
    def fusions(self) -> list[FusionSettings]:
        return [self.fusion, *self.compare.values()]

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
        return reduce(or_, map(self.needs_of, self.fusions))

    @property
    def inputs(self) -> list[Path]:
        """The user's files and folders."""
        paths = [path for split in self.splits.values() for path in (split.images, split.labels)]
        for teacher in self.teachers.values():
            paths += teacher.inputs if isinstance(teacher, GivenTeacher) else []
        return [path for path in paths if path]
