"""Prints schema.json, for editors. It describes what users type, not what that is parsed to."""

import json
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from segfuse.arrays import MAX_CLASSES
from segfuse.config.fusion import SHORTHANDS, FusionSettings
from segfuse.config.keys import REQUIRED, Key, keys_of, stated_keywords
from segfuse.config.schema import Config
from segfuse.config.sections import TEACHER_KINDS, Split
from segfuse.config.students import MOST_SEEDS, FurtherStudent, StudentSettings
from segfuse.data.classes import BUILT_IN, Classes
from segfuse.networks.procedure import MAX_SIDE, OneOrMany, Size
from segfuse.policies.choice import POLICIES, PolicySetting
from segfuse.settings import OneOf, Settings
from segfuse.teachers.kinds.factory import Function
from segfuse.training.methods.settings import METHODS, TrainedSettings
from segfuse.training.recipe import Recipe, Seed

type Schema = dict[str, Any]

DRAFT = "http://json-schema.org/draft-07/schema#"  # the one that all editors know
NULL = {"type": "null"}
TEXT = {"type": ["string", "integer"]}  # segfuse reads `account: 42` as text, and editors do not
BOUNDS = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "pattern": "pattern",
}


def either(*forms: Schema) -> Schema:
    return {"anyOf": [each for form in forms for each in _alternatives(form)]}


def _alternatives(form: Schema) -> list[Schema]:
    return form["anyOf"] if form.keys() == {"anyOf"} else [form]


def names(known: Collection[str]) -> Schema:
    return {"enum": [*known]}


def up_to(most: int) -> Schema:
    return {"type": "integer", "minimum": 1, "maximum": most}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def set_of(item: Schema, most: int) -> Schema:
    return list_of(item) | {"minItems": 1, "maxItems": most, "uniqueItems": True}


def mapping_to(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def matching(pattern: str) -> Schema:
    return {"type": "string", "pattern": pattern}


FORMS_OF_TYPES: dict[object, Schema] = {
    Any: {},
    NoneType: NULL,
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    str: TEXT,
    Path: {"type": "string", "minLength": 1},
    Size: either(matching("^[0-9]+( *[xX\N{MULTIPLICATION SIGN}] *[0-9]+)?$"), up_to(MAX_SIDE)),
    Function: matching(r"^.+:\w+$"),
    Classes: either(names(BUILT_IN), up_to(MAX_CLASSES), set_of(TEXT, MAX_CLASSES), matching(",")),
    PolicySetting: either(names(POLICIES), TEXT, mapping_to(either(TEXT, NULL))),
}


class _Writer:
    def __init__(self) -> None:
        self.sections: dict[str, Schema] = {}
        self.places: dict[str, str] = {}

    def section(self, section: type[Settings]) -> Schema:
        """A reference to its definition."""
        name = section.__name__
        if name not in self.sections:
            self.sections[name] = {}  # a `start` leads back here
            self.sections[name] = self.definition(section, f"#/definitions/{name}")
        return {"$ref": f"#/definitions/{name}"}

    def definition(self, section: type[Settings], place: str) -> Schema:
        keys = keys_of(section)
        # Only a teacher must have `train`. A `start` may leave it out.
        required = [key.name for key in keys if key.default is REQUIRED and key.name != "train"]
        entries = {key.name: self.entry(section, key, f"{place}/properties") for key in keys}
        schema = {"type": "object", "properties": entries, "additionalProperties": False}
        if section is Split:
            return schema | either({"required": ["images"]}, {"required": ["scenes"]})
        return schema | ({"required": required} if required else {})

    def entry(self, section: type[Settings], key: Key, place: str) -> Schema:
        """One that several sections inherit is written out once."""
        entry: Schema = {"description": re.sub(r"\[([^][]+)\]\([^)]+\)", r"\1", key.meaning)}
        entry |= {} if key.default is REQUIRED else {"default": key.default}
        form = self.key(section, key.name)
        entry |= {"allOf": [form]} if "$ref" in form else form  # it would void its neighbours
        here = f"{place}/{key.name}"
        first = self.places.setdefault(json.dumps([key.name, entry]), here)
        return entry if first == here else {"$ref": first}

    def key(self, section: type[Settings], name: str) -> Schema:
        """The cases are those that a section reads itself, before their type sees them."""
        match name:
            case "teachers":
                given = [kind for kind in TEACHER_KINDS.values() if kind is not TrainedSettings]
                teacher = either(*map(self.section, given), self.trained())
                return mapping_to(teacher) | {"minProperties": 1}
            case "train":
                return names([method for method, kind in METHODS.items() if kind is section])
            case "start" if issubclass(section, Recipe):
                usual = self.section(METHODS[section.first_stage or "source_only"])
                return either(TEXT, usual, self.trained(), NULL)
            case "compare":
                variant = self.variant()
                return either(list_of(variant), mapping_to(either(variant, NULL)), NULL)
            case "fusion" if issubclass(section, StudentSettings):
                return either(self.variant(), NULL)
            case "students":
                return either(mapping_to(either(self.section(FurtherStudent), NULL)), NULL)
            case "seeds":
                return either(up_to(MOST_SEEDS), set_of(self.form(Seed), MOST_SEEDS), NULL)
        field = section.model_fields[name]
        return self.annotated(field.annotation, field.metadata) | stated_keywords(field)

    def trained(self) -> Schema:
        return {"required": ["train"]} | either(*map(self.section, METHODS.values()))

    def variant(self) -> Schema:
        return either(names(SHORTHANDS), self.section(FusionSettings))

    def form(self, kind: Any) -> Schema:
        origin, parts = get_origin(kind), get_args(kind)
        if origin is Annotated:
            return self.annotated(parts[0], parts[1:])
        if origin is Union:
            return either(*map(self.form, parts))
        if origin is Literal:
            return names(parts)
        if origin is dict:
            return mapping_to(self.form(parts[1]))
        if origin is tuple:
            length = {} if ... in parts else {"minItems": len(parts), "maxItems": len(parts)}
            return list_of(self.form(parts[0])) | length
        return FORMS_OF_TYPES[kind] if kind in FORMS_OF_TYPES else self.section(kind)

    def annotated(self, kind: object, notes: Iterable[object]) -> Schema:
        notes = [
            it
            for note in notes
            for it in (note.metadata if isinstance(note, FieldInfo) else [note])
        ]
        schema = self.form(kind)
        for note in notes:
            if isinstance(note, OneOf):
                schema = names(note.known)
            elif isinstance(note, OneOrMany):
                schema = either(schema["items"], {"minItems": 1} | schema)
            for bound, keyword in BOUNDS.items():
                if (value := getattr(note, bound, None)) is not None:
                    schema = schema | {keyword: value}
        return schema


def json_schema() -> str:
    writer = _Writer()
    config = writer.definition(Config, "#")
    schema = {"$schema": DRAFT, "title": "segfuse config", **config, "definitions": writer.sections}
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    print(json_schema(), end="")
