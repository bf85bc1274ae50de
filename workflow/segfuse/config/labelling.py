"""The config up to the labels, and the rules that span those sections."""

from functools import reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    SerializeAsAny,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from segfuse.config.cluster import ClusterSettings
from segfuse.config.fusion import FusionSettings, read_variants, with_policy_read
from segfuse.config.sections import TEACHER_KINDS, Split, TeacherSettings
from segfuse.config.starts import (
    TRAINED_KEYS,
    in_order_of_starts,
    names_its_start,
    starts_of,
    with_start_found,
    with_start_read,
)
from segfuse.config.students import LABELS, STUDENT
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
from segfuse.training.methods.settings import METHODS, TrainedSettings, method_name
from segfuse.training.recipe import ProbeRecipe, Recipe

RESERVED_NAMES = (*POLICIES, LABELS, STUDENT)


def _teacher_name(name: str) -> str:
    if name.casefold() in RESERVED_NAMES or name.startswith("start of "):
        raise SegfuseError(
            f"'{name}' has a meaning of its own, so it cannot name a teacher. Rename it."
        )
    return name


def _teacher(given: object) -> TeacherSettings:
    usual = (key for kind in TEACHER_KINDS.values() for key in kind.model_fields)
    known = dict.fromkeys([*usual, *TRAINED_KEYS])
    keys = match_keys(given, known, "key") if isinstance(given, dict) else {}
    kinds = [kind for key, kind in TEACHER_KINDS.items() if key in keys]
    if len(kinds) != 1:
        raise SegfuseError(f"a teacher needs exactly one of the keys {listed(TEACHER_KINDS)}.")
    if kinds != [TrainedSettings]:
        return kinds[0].model_validate(keys)
    method = METHODS[method_name(keys["train"])]
    return method.model_validate(with_start_read(keys, method))


TeacherName = Annotated[str, Field(min_length=1), AfterValidator(_teacher_name)]
AnyTeacher = Annotated[SerializeAsAny[Settings], BeforeValidator(_teacher)]


class LabellingConfig(Settings):
    output: Location = Field(json_schema_extra={"default": "results"})  # `load_config` sets it
    """Where the [outputs](outputs.md) go."""
    cache: Location | None = None
    """Where the teachers' predictions are kept: by default, `cache` in `output`. Runs may share one
    [cache](cache.md)."""
    softmax_scale: float = Field(default=1.0, ge=0, le=1)
    """The size of cached softmax maps, as a share of the image's sides. 0 keeps only labels, which
    is enough for all but the method `mean`, the objectives `end` and `end2`, and `channel` with a
    `min_certainty`."""
    classes: ClassList
    """`cityscapes`, `synthia` (16 of its 19), `scenes`, a list of names in the order of their ids,
    or a number N for the names `0` to N - 1. No class may be named `mean`."""
    source: Split | None = None
    """Labelled images for the teachers that are [trained here](adaptation.md)."""
    target: Split
    """The [images](#images-and-labels) to label."""
    validation: Split | None = None
    """Labelled images on which the student and the teachers are scored."""
    calibration: Split | None = None
    """A few labelled images that [sharpen the judge](judge.md#calibration). They count in no
    score."""
    teachers: dict[TeacherName, AnyTeacher] = Field(min_length=1)
    """A name and [settings](#teachers) for each. `auto`, `certainty`, `agreement`, `oracle`,
    `random`, `labels`, `student` and `start of ...` cannot name one."""
    fusion: FusionSettings = FusionSettings()
    """How the teachers' predictions are [fused](#fusion) into labels."""
    compare: dict[Annotated[str, Field(min_length=1)], FusionSettings] = Field(default={})
    """Other ways to fuse, which are [only scored](#comparing)."""
    judge: JudgeSettings = JudgeSettings()
    """[The judge](#the-judge), which finds out which teacher to trust for each class."""
    probe: ProbeRecipe | None = None
    """With [settings](#probes), or `{}`, the probes of `certainty` are full students. They do not
    follow the settings of `student`."""
    cluster: ClusterSettings = ClusterSettings()
    """[Account, partitions and the size of jobs](#cluster)."""
    removed_images: PositiveInt | None = None
    """Confirms that [this many images](outputs.md#what-a-rerun-redoes) are gone on purpose."""

    @field_validator("teachers", mode="wrap")
    @classmethod
    def _find_starts(cls, given: object, validate: ValidatorFunctionWrapHandler) -> object:
        if not isinstance(given, dict) or not any(map(names_its_start, given.values())):
            return validate(given)
        teachers: dict[str, object] = {}
        for name in in_order_of_starts(given):
            with blamed_on(name):
                found = with_start_found(given[name], teachers)
            teachers |= validate({name: found})
        return {name: teachers[name] for name in given}

    @field_validator("probe", mode="before")
    @classmethod
    def _read_probe(cls, given: object, info: ValidationInfo) -> object:
        if not (isinstance(given, dict) and "teachers" in info.data):
            return None if isinstance(given, dict) else given
        keys = match_keys(given, ProbeRecipe.model_fields, "key")
        return with_start_read(with_start_found(keys, info.data["teachers"]), ProbeRecipe)

    @field_validator("fusion", "compare", mode="before")
    @classmethod
    def _read_policies(cls, given: object, info: ValidationInfo) -> object:
        if not {"classes", "teachers"} <= info.data.keys():  # which have errors of their own
            return {}
        read = read_variants if info.field_name == "compare" else with_policy_read
        return read(given, info.data["classes"], info.data["teachers"])

    @model_validator(mode="after")
    def _teachers_have_their_splits(self) -> Self:
        if self.trained and not (self.source and self.source.has_labels):
            name = next(iter(self.trained))
            culprit = f"teachers.{name}" if name in self.teachers else f"the {name}"
            raise SegfuseError(f"{culprit} is trained here, so give `source:` images and labels.")
        for name, teacher in self.teachers.items():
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
    def recipes(self) -> dict[str, Recipe]:
        """All that may have a `start`."""
        teachers = {name: it for name, it in self.teachers.items() if isinstance(it, Recipe)}
        return teachers | ({"the probes": self.probe} if self.probe else {})

    @property
    def trained(self) -> dict[str, TrainedSettings]:
        """The teachers that are trained here, and once each start that is none of them."""
        trained = {
            name: it for name, it in self.teachers.items() if isinstance(it, TrainedSettings)
        }
        for name, recipe in self.recipes.items():
            for depth, start in enumerate(starts_of(recipe), 1):
                if all(start.lineage() != each.lineage() for each in trained.values()):
                    trained["start of " * depth + name] = start
        return trained

    def name_of(self, start: Recipe) -> str:
        return next(name for name, it in self.trained.items() if it.lineage() == start.lineage())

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
        starts = [recipe.weights for recipe in self.recipes.values()]
        return [path for path in paths + starts if isinstance(path, Path)]
