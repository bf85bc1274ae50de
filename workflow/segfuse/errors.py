"""Errors that the user can put right."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class SegfuseError(ValueError):
    """Its message names the file or key, the cause and the way out."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the program with a message, and no traceback, when the fault is not a bug."""
    try:
        yield
    except (SegfuseError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)


@contextmanager
def blamed_on(culprit: object) -> Iterator[None]:
    """Name the file or key that an error from further down is about."""
    try:
        yield
    except SegfuseError as error:
        raise SegfuseError(f"{culprit}: {error}") from None


def listed(items: Iterable[object], most: int = 5) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")
