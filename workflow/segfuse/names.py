"""Matching what a user typed to what exists."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches

from segfuse.errors import SegfuseError, listed


def find_name(typed: str, known: Collection[str]) -> str | None:
    """The known name that was meant. Letter case counts only where it tells two apart."""
    exact = [name for name in known if name == typed]
    alike = exact or [name for name in known if name.casefold() == typed.casefold()]
    return alike[0] if len(alike) == 1 else None


def advice(typed: str, known: Collection[str]) -> str:
    nearest = get_close_matches(typed.casefold(), known, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {listed(known, 30)}."


def match_name(typed: object, known: Collection[str], kind: str) -> str:
    if not isinstance(typed, str):
        raise SegfuseError(f"expected the name of a {kind}. Choose from: {listed(known, 30)}.")
    name = find_name(typed, known)
    if name is None:
        raise SegfuseError(f"unknown {kind} '{typed}'. {advice(typed, known)}")
    return name


def match_keys[Value](
    typed: Mapping[str, Value], known: Collection[str], kind: str
) -> dict[str, Value]:
    matched: dict[str, Value] = {}
    for key, value in typed.items():
        name = match_name(key, known, kind)
        if name in matched:
            raise SegfuseError(f"the {kind} '{name}' is given twice. Remove one.")
        matched[name] = value
    return matched
