"""The base of every section of the config."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from segfuse.errors import SegfuseError
from segfuse.names import find_name, match_keys, match_name
from segfuse.storage.yaml_files import Text


class Settings(BaseModel):
    """A field's docstring is its entry in the reference and the schema: see `make docs`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return cls.completed(match_keys(given, cls.model_fields, "key"))

    @classmethod
    def completed(cls, keys: dict[str, Any]) -> dict[str, Any]:
        """The given keys, with those that they imply, such as a preset's."""
        return keys


def parse_settings[Section: Settings](section: type[Section], given: Mapping[str, Any]) -> Section:
    try:
        return section.model_validate(given)
    except ValidationError as error:
        faults = [_explain(fault) for fault in error.errors()]
        raise SegfuseError("\n  ".join(["", *faults]) if faults[1:] else faults[0]) from None


def _explain(fault: ErrorDetails) -> str:
    key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        cause = "is missing. Add it."
    elif fault["type"] in ("model_type", "dict_type"):
        cause = "expected a section of 'key: value' lines."
    else:
        cause = f"{fault['msg']}."
    return f"{key}: {cause}" if key else cause


class OneOf(BeforeValidator):
    """It keeps the names, for the JSON Schema."""

    known: Collection[str]


def one_of(known: Collection[str], kind: str) -> OneOf:
    validator = OneOf(lambda typed: match_name(typed, known, kind))
    validator.known = known
    return validator


def or_word(word: str, kind: Any) -> PlainValidator:
    """A value of that kind, or the word. A union would report a fault once for each."""
    adapter: TypeAdapter[object] = TypeAdapter(kind)
    return PlainValidator(lambda it: find_name(str(it), [word]) or adapter.validate_python(it))


def locate(typed: object) -> Path:
    """A relative path starts at the folder of the file that it stands in, or else here."""
    if not isinstance(typed, str | Path) or not typed:
        raise SegfuseError("expected a path.")
    start = typed.folder if isinstance(typed, Text) else Path()
    return (start / Path(typed).expanduser()).resolve()


def existing_file(path: Path) -> Path:
    if not path.is_file():
        raise SegfuseError(f"there is no file {path}. Check the path.")
    return path


Location = Annotated[Path, BeforeValidator(locate)]
File = Annotated[Location, AfterValidator(existing_file)]
