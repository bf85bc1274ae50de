"""`start:`, the training whose weights another goes on from.

It is the name of a teacher, or the settings of one that stays out of the ensemble.
"""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from segfuse.errors import SegfuseError, blamed_on, listed
from segfuse.names import find_name, match_keys, match_name
from segfuse.settings import parse_settings
from segfuse.training.methods.settings import METHODS, TWO_HEADS, TrainedSettings, method_name
from segfuse.training.recipe import Recipe, first_weights

START = "start"
INHERITED = {"network", "weights", "preset", "seed", "size", "source_size", "precision"}
TRAINED_KEYS = [*dict.fromkeys(key for method in METHODS.values() for key in method.model_fields)]


def names_its_start(given: object) -> bool:
    return isinstance(given, dict) and isinstance(given.get(find_name(START, given)), str)


def with_start_found(given: Any, teachers: Mapping[str, object]) -> Any:
    """With the teacher in place of its name."""
    if not names_its_start(given):
        return given
    trained = {name: it for name, it in teachers.items() if isinstance(it, TrainedSettings)}
    key = find_name(START, given)
    with blamed_on(START):
        if not trained:
            raise SegfuseError("it must name a teacher with `train:`. For a file, use `weights:`.")
        return given | {key: trained[match_name(given[key], trained, "teacher with `train:`")]}


def with_start_read(keys: dict[str, Any], kind: type[Recipe]) -> dict[str, Any]:
    """One that is written in place, or that the method implies, takes some of these keys."""
    start = keys.get(START)
    if start is None and kind.first_stage:
        with blamed_on("weights"):
            start = None if isinstance(first_weights(keys.get("weights")), Path) else {}
    if start is None or isinstance(start, TrainedSettings):
        return keys
    shared = {key: keys[key] for key in INHERITED & keys.keys()}
    wanted = kind.completed(keys).get("network", _usual_network(kind))
    with blamed_on(START):
        if not isinstance(start, dict) or names_its_start(start):
            raise SegfuseError("expected the name of a teacher, or settings that name no other.")
        own = {"train": kind.first_stage or "source_only"} | match_keys(start, TRAINED_KEYS, "key")
        method = METHODS[method_name(own["train"])]
        if _usual_network(method) != TWO_HEADS:
            shared["network"] = wanted
        return keys | {START: parse_settings(method, with_start_read(shared | own, method))}


def _usual_network(kind: type[Recipe]) -> object:
    return kind.model_fields["network"].default


def in_order_of_starts(teachers: Mapping[str, Any]) -> list[str]:
    """Each comes after the one that it names."""

    def named(given: Any) -> list[str]:
        name = names_its_start(given) and find_name(given[find_name(START, given)], teachers)
        return [name] if name else []

    try:
        return [
            *TopologicalSorter({name: named(it) for name, it in teachers.items()}).static_order()
        ]
    except CycleError as error:
        circle = listed(error.args[1][1:])
        raise SegfuseError(f"`start:` leads in a circle, through {circle}. Change one.") from None


def starts_of(recipe: Recipe) -> Iterator[TrainedSettings]:
    while isinstance(recipe.start, TrainedSettings):
        yield (recipe := recipe.start)
