"""The sections `student` and `students`, and the networks that they ask for."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from segfuse.config.fusion import FusionSettings, read_variants
from segfuse.config.starts import START, names_its_start, with_start_found, with_start_read
from segfuse.errors import SegfuseError, blamed_on
from segfuse.names import find_name, match_keys
from segfuse.needs import Need
from segfuse.settings import one_of
from segfuse.training.presets import overlay
from segfuse.training.recipe import Recipe, Seed

LABELS, STUDENT, STUDENTS, ROUNDS = "labels", "student", "students", "rounds"
SOFT_OBJECTIVES = ("end", "end2")
MOST_SEEDS = 100


def _seeds(given: object) -> object:
    """A count, or a list. Told apart here, since a union would report each fault twice."""
    is_list = isinstance(given, list | tuple)
    typed = [str(each) for each in (given if isinstance(given, list | tuple) else [given])]
    if not (typed and all(re.fullmatch(r"[0-9]{1,9}", each) for each in typed)):
        raise SegfuseError("expected a number of seeds, such as 5, or a list, such as [0, 1, 2].")
    numbers = tuple(map(int, typed))
    if not 1 <= (len(numbers) if is_list else numbers[0]) <= MOST_SEEDS:
        raise SegfuseError(f"there must be 1 to {MOST_SEEDS} seeds.")
    if len(set(numbers)) < len(numbers):
        raise SegfuseError("a seed is listed twice. Remove one.")
    return numbers if is_list else numbers[0]


Seeds = Annotated[int | tuple[Seed, ...], BeforeValidator(_seeds)]


class StudentSettings(Recipe):
    objective: Annotated[str, one_of([LABELS, *SOFT_OBJECTIVES, "oracle"], "objective")] = LABELS
    """What it [learns from](training.md#objectives): `labels`, `end`, `end2` or `oracle`."""
    temperature: float = Field(default=1, ge=0.1, le=100)
    """The temperature T of `end` and `end2`."""
    fusion: FusionSettings | None = None
    """For `labels`: a fusion of its own, written like an entry of [`compare`](#comparing). By
    default, the run's."""

    @model_validator(mode="after")
    def _suits_the_objective(self) -> Self:
        if self.fusion and self.objective != LABELS:
            raise SegfuseError(f"'{self.objective}' learns from no fusion. Remove `fusion:`.")
        return self

    @property
    def own_fusion(self) -> FusionSettings | None:
        """None for the run's labels. EnD and EnD² are compared with the teachers' mean."""
        return FusionSettings(method="mean") if self.objective in SOFT_OBJECTIVES else self.fusion

    @property
    def needs(self) -> Need:
        return Need.TRUTH if self.objective == "oracle" else Need.NOTHING


class FurtherStudent(StudentSettings):
    seeds: Seeds | None = None
    """A number, or a list of seeds, in place of the run's."""


class Student(NamedTuple):
    """One network to train: a seed of the student `group`."""

    group: str
    folder: str
    settings: StudentSettings


def student_folder(name: str) -> str:
    return STUDENT if name == STUDENT else f"{STUDENTS}/{name}"


def round_folder(number: int) -> str:
    return f"{ROUNDS}/{number}"


def round_name(number: int) -> str:
    return f"round-{number}"


def labels_name(owner: str) -> str:
    return f"{owner}-{LABELS}"


def seeded(
    group: str, settings: StudentSettings, seeds: int | tuple[int, ...] | None
) -> dict[str, Student]:
    """By the names of their scores. The first seed lies where the only one would."""
    if isinstance(settings, FurtherStudent):
        seeds = settings.seeds or seeds
    if not isinstance(seeds, tuple):
        seeds = tuple(range(settings.seed, settings.seed + (seeds or 1)))
    names = [f"{group}-seed-{seed}" for seed in seeds] if seeds[1:] else [group]
    folders = map(student_folder, [group, *names[1:]])
    return {
        name: Student(group, folder, settings.model_copy(update={"seed": seed}))
        for name, folder, seed in zip(names, folders, seeds, strict=True)
    }


def inherit(student: object, students: object) -> object:
    """Each of `students` starts from the keys that were given for `student`."""
    if not (isinstance(students, dict) and isinstance(student, dict | None)):
        return students
    completed: dict[str, Any] = {}
    with blamed_on(STUDENT):
        shared = student_keys(student or {}, StudentSettings)
    for name, own in students.items():
        completed[name] = own
        if isinstance(own, dict | None):
            with blamed_on(f"{STUDENTS}.{name}"):
                keys = student_keys(own or {}, FurtherStudent)
            # A file of weights or a teacher suits one network, and a fusion one objective.
            unfit = {"weights"} if "network" in keys and shared.get("weights") else set()
            unfit |= {START} if "network" in keys and names_its_start(shared) else set()
            unfit |= {"fusion"} if "objective" in keys else set()
            completed[name] = overlay({k: v for k, v in shared.items() if k not in unfit}, keys)
    return completed


def read_student(student: object, kind: type[StudentSettings], config: Mapping[str, Any]) -> object:
    """`config` has those sections before it that are free of errors."""
    if not isinstance(student, dict):
        return student
    keys = student_keys(student, kind)
    if (start := keys.pop(START, None)) is not None and "teachers" in config:
        keys = with_start_read(with_start_found(keys | {START: start}, config["teachers"]), kind)
    if (fusion := keys.pop("fusion", None)) and {"classes", "teachers"} <= config.keys():
        keys |= read_variants({"fusion": fusion}, config["classes"], config["teachers"])
    return keys


def student_keys(given: dict[str, Any], kind: type[StudentSettings]) -> dict[str, Any]:
    for key in given:
        if name := find_name(key, {"seeds", "rounds"} - kind.model_fields.keys()):
            raise SegfuseError(f"`{name}:` is for the whole run. Move it to the top level.")
    return match_keys(given, kind.model_fields, "key")


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .+-]{0,63}", name):
        raise SegfuseError("it names a folder, so use up to 64 letters, digits, spaces and '_.+-'.")
    return name


StudentName = Annotated[str, AfterValidator(_folder_name)]
