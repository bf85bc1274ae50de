"""The keys of a section, as the reference and the JSON Schema tell of them."""

import ast
from functools import cache
from inspect import getsource
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo

from segfuse.settings import Settings

REQUIRED = object()


class Key(NamedTuple):
    name: str
    default: object
    """As a user would write it, or `REQUIRED`."""
    meaning: str
    """In Markdown, with links that start at docs/config.md."""


def keys_of(section: type[Settings]) -> list[Key]:
    """A field that is declared again without a docstring keeps that of its base."""
    meanings: dict[str, str] = {}
    for base in reversed(section.__mro__):
        meanings |= _docstrings(base) if issubclass(base, Settings) else {}
    return [
        Key(name, _default(field), meanings.get(name, ""))
        for name, field in section.model_fields.items()
    ]


def stated_keywords(field: FieldInfo) -> dict[str, Any]:
    """What a field says for the schema, where its type cannot."""
    return field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}


def _default(field: FieldInfo) -> object:
    if field.is_required():
        return stated_keywords(field).get("default", REQUIRED)
    return _as_written(field.get_default(call_default_factory=True))


def _as_written(value: object) -> object:
    if isinstance(value, Settings):
        return value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, tuple):
        return [*map(_as_written, value)]
    return int(value) if isinstance(value, float) and value.is_integer() else value


@cache
def _docstrings(section: type) -> dict[str, str]:
    """Pydantic could read them too, but then at the start of every job."""
    [definition] = ast.parse(getsource(section)).body
    assert isinstance(definition, ast.ClassDef)
    docstrings = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                docstrings[name] = " ".join(text.split())
    return docstrings
