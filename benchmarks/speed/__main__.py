"""Time each stage beside its baseline, and rewrite its table in docs/speed.md.

    python benchmarks/speed DATA [calls] [files] [inference] [training] [weighted]

DATA is the folder of SEGFUSE_TEST_DATA. Without a stage, all of them run.
"""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

PAGE = Path(__file__).parents[2] / "docs/speed.md"
STAGES = ("calls", "files", "inference", "training", "weighted")
HEADER = "| Through | Input | segfuse | Baseline | Ratio |\n| --- | --- | --- | --- | --- |\n"


def duration(seconds):
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def measure(data, stage):
    table = HEADER
    with TemporaryDirectory() as folder:
        rows = import_module(stage).rows(Path(data).resolve(), Path(folder))
        for through, case, ours, theirs in rows:
            cells = through, case, duration(ours), duration(theirs), f"{theirs / ours:.1f}x"
            print(line := f"| {' | '.join(cells)} |", flush=True)
            table += f"{line}\n"
    PAGE.write_text(re.sub(rf"(?<=<!-- {stage} -->\n)(\|.*\n)*", table, PAGE.read_text()))


def main(data, *stages):
    if len(stages) == 1:
        return measure(data, *stages)
    for stage in stages or STAGES:  # a process each, since some tune its threads or its allocator
        subprocess.run([sys.executable, Path(__file__).parent, data, stage], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
