"""From files and `--config` overrides to a checked config."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from segfuse.config.schema import Config
from segfuse.config.students import STUDENT, STUDENTS, inherit
from segfuse.errors import blamed_on, listed
from segfuse.names import find_name, match_keys
from segfuse.settings import parse_settings
from segfuse.storage.yaml_files import Text, read_mapping

NULLS = ("null", "Null", "NULL", "None", "~", "")


def load_config(files: Sequence[Path], overrides: Mapping[str, Any]) -> Config:
    """Later files, and then the overrides, replace single keys of the earlier ones."""
    layers = [*map(read_mapping, files), _as_yaml(dict(overrides))]
    output = Text("results")
    output.folder = files[0].parent if files else Path()
    given: dict[str, Any] = {"output": output}
    with blamed_on((listed(files) + " with --config" * bool(overrides)) if files else "config"):
        for layer in layers:
            given = _merge(given, layer)
        given = match_keys(given, Config.model_fields, "key")
        if STUDENTS in given:
            given[STUDENTS] = inherit(given.get(STUDENT), given[STUDENTS]) or {}
        return parse_settings(Config, given)


def _merge(base: Any, layer: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(layer, dict)):
        return layer
    added = [key for key in layer if not find_name(key, base)]
    changes = match_keys(layer, [*base, *added], "key")
    return base | {key: _merge(base.get(key), value) for key, value in changes.items()}


def _as_yaml(value: Any) -> Any:
    """As if read from a file: Snakemake makes numbers of some values, and text of `null`."""
    if isinstance(value, dict):
        return {str(key): _as_yaml(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_yaml(item) for item in value]
    return None if str(value) in NULLS else Text(value)
