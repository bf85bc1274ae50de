"""A choice between two bytes that compiles to SIMD on any processor."""

import numpy as np

from segfuse.compiling import inlined


@inlined
def blend(wins: bool, challenger: np.uint8, holder: np.uint8) -> np.uint8:
    """With `if`, storing the result would take a masked store, which AVX2 lacks for bytes."""
    return np.uint8(holder ^ (holder ^ challenger) * wins)
