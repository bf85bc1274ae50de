"""Tuning a process for large arrays and large libraries."""

import atexit
import ctypes
import gc
import platform
import sys

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def exit_quickly() -> None:
    """Python would search all objects for cycles on its way out, for a fifth of a second.

    With torch it must, or an extension of that reports leaks.
    """
    atexit.register(lambda: None if "torch" in sys.modules else gc.freeze())


def reuse_freed_memory() -> None:
    """glibc gives each large block back at once, and page faults then slow every training step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, -1)
