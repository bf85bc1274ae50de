"""`segfuse run`: Snakemake on the Snakefile that comes with the package."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from segfuse.pipeline import SNAKEFILE
from segfuse.storage.yaml_files import read_mapping


def run_workflow(config: Path, arguments: Sequence[str]) -> None:
    read_mapping(config)  # Snakemake reads it first, and would not say where it is malformed
    home = SNAKEFILE.parent
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", action="append", default=[])
    parser.add_argument("--executor", "-e")
    parser.add_argument("--config", "-C", nargs="*", default=[])
    known, others = parser.parse_known_args(arguments)

    ours = ["--configfile", config.absolute(), "--workflow-profile", home / "profiles/default"]
    for name in known.profile:
        is_ours = name == "slurm" and not any(Path(name).glob("*.yaml"))
        ours += ["--profile", home / "profiles/slurm" if is_ours else name]
    ours += ["--executor", known.executor] if known.executor else []
    if overrides := [word for word in known.config if "=" in word]:
        ours += ["--config", *overrides]
    targets = [word for word in known.config if "=" not in word]  # Snakemake would choke on them
    # On a cluster, the cores of this machine would limit all jobs together.
    ours += [] if known.profile or known.executor not in (None, "local") else ["--cores", "all"]
    # The user's arguments go last: they override these, and no list here can swallow a target.
    ours += ["--snakefile", SNAKEFILE, *targets]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *map(str, ours), *others])
