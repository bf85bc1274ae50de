"""Compiling with numba. Its import takes a third of a second, so only a first call pays it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, cast


class Kernel:
    def __init__(self, function: Callable[..., Any], **options: Any):
        self.function, self.options = function, options

    def __call__(self, *arguments: object) -> Any:
        return self.dispatcher(*arguments)

    @cached_property
    def dispatcher(self) -> Any:
        from numba import njit

        names = self.function.__globals__
        for name in self.function.__code__.co_names:  # numba must find its own kind there
            if isinstance(callee := names.get(name), Kernel):
                names[name] = callee.dispatcher
        try:
            # Beside the source if that folder can be written, and else in the user's cache.
            return njit(cache=True, **self.options)(self.function)
        except RuntimeError:  # neither can
            return njit(**self.options)(self.function)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Releases the GIL. A division by zero gives infinity, since a check would prevent SIMD."""
    return cast(Function, Kernel(function, nogil=True, error_model="numpy"))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """For a part of a kernel."""
    return cast(Function, Kernel(function, inline="always"))
