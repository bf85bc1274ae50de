"""`segfuse run`: Snakemake on the Snakefile that comes with the package."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from segfuse.storage.yaml_files import read_mapping

PACKAGE = Path(__file__).parents[1]


def run_workflow(config: Path, arguments: Sequence[str]) -> None:
    read_mapping(config)  # Snakemake reads it first, and would not say where it is malformed
    in_wheel, in_clone = PACKAGE / "Snakefile", PACKAGE.parents[1] / "Snakefile"
    snakefile = in_wheel if in_wheel.exists() else in_clone
    # The user's arguments go last: they override these, and `--cores` cannot swallow a target.
    ours = ["--configfile", str(config.absolute()), "--snakefile", str(snakefile), "--cores", "all"]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *ours, *arguments])
