"""The whole config, and the rules that span its sections."""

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

from segfuse.config.sections import (
    TEACHER_KINDS,
    FusionSettings,
    Split,
    TeacherSettings,
    TrainedSettings,
)
from segfuse.data import scenes
from segfuse.data.classes import ClassList
from segfuse.errors import SegfuseError, blamed_on, listed
from segfuse.labelling.methods import METHODS
from segfuse.names import match_keys
from segfuse.policies.choice import named_policy
from segfuse.policies.files import parse_policy
from segfuse.policies.merits import POLICY_NAMES
from segfuse.settings import Location, Settings
from segfuse.teachers.kinds.common import GivenTeacher
from segfuse.teachers.kinds.predictions import PredictionsSettings
from segfuse.training.recipe import ProbeRecipe, Recipe

LABELS, STUDENT = "labels", "student"


def _teacher_name(name: str) -> str:
    if name.casefold() in (*POLICY_NAMES, LABELS, STUDENT):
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
    teachers: dict[TeacherName, AnyTeacher] = Field(min_length=1)
    fusion: FusionSettings = FusionSettings()
    probe: ProbeRecipe = ProbeRecipe()
    student: Recipe | None = Recipe()

    @field_validator("fusion", mode="before")
    @classmethod
    def _read_policy(cls, given: object, info: ValidationInfo) -> object:
        if not isinstance(given, dict):
            return given
        fusion = match_keys(given, FusionSettings.model_fields, "key")
        if "policy" in fusion and {"classes", "teachers"} <= info.data.keys():
            with blamed_on("policy"):
                fusion["policy"] = parse_policy(
                    fusion["policy"], info.data["classes"], info.data["teachers"]
                )
        return fusion

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        for name, teacher in self.teachers.items():
            if isinstance(teacher, TrainedSettings) and not (
                self.source and self.source.has_labels
            ):
                raise SegfuseError(
                    f"teachers.{name} is trained here, so give `source:` images and labels."
                )
            if (
                isinstance(teacher, PredictionsSettings)
                and teacher.validation_predictions
                and not self.validation
            ):
                raise SegfuseError(
                    f"teachers.{name} has `validation_predictions:`, so give `validation:` too."
                )
        if METHODS[self.fusion.method].needs_softmax and not self.softmax_scale:
            raise SegfuseError(
                f"the method '{self.fusion.method}' needs softmax maps, so raise `softmax_scale:`."
            )
        if self.validation and not self.validation.has_labels:
            raise SegfuseError("validation is for scoring, so give it `labels:`, or remove it.")
        if self.needs_truth and not self.target.has_labels:
            raise SegfuseError(
                "the policy 'oracle' needs ground truth. Give `target.labels`, or use 'auto'."
            )
        if any(split.scenes for split in self.splits.values()) and self.classes != scenes.CLASSES:
            raise SegfuseError("`scenes:` have classes of their own. Set `classes: scenes`.")
        return self

    @property
    def cache_folder(self) -> Path:
        return self.cache or self.output / "cache"

    @property
    def splits(self) -> dict[str, Split]:
        splits = {"source": self.source, "target": self.target, "validation": self.validation}
        return {name: split for name, split in splits.items() if split}

    @property
    def needs_policy(self) -> bool:
        return METHODS[self.fusion.method].needs_policy

    @property
    def needs_probes(self) -> bool:
        named = named_policy(self.fusion.policy, len(self.teachers))
        return self.needs_policy and named is not None and named.needs_probes

    @property
    def needs_truth(self) -> bool:
        named = named_policy(self.fusion.policy, len(self.teachers))
        return self.needs_policy and named is not None and named.needs_truth

    @property
    def inputs(self) -> list[Path]:
        """The user's files and folders."""
        paths = [path for split in self.splits.values() for path in (split.images, split.labels)]
        for teacher in self.teachers.values():
            paths += teacher.inputs if isinstance(teacher, GivenTeacher) else []
        return [path for path in paths if path]
