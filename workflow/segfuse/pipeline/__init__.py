"""The workflow: which jobs a config needs, and what each of them does."""

from pathlib import Path

_IN_A_WHEEL = Path(__file__).parents[1] / "Snakefile"
SNAKEFILE = _IN_A_WHEEL if _IN_A_WHEEL.exists() else _IN_A_WHEEL.parents[2] / "Snakefile"
