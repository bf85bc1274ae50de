"""Seconds for a call, a command or a script."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from timeit import repeat


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def median_seconds(call, *arguments, times=7):
    return median(repeat(lambda: call(*arguments), number=1, repeat=times))


def command(folder, *words):
    start = time.perf_counter()
    done = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return time.perf_counter() - start


def segfuse(folder, *words):
    return command(folder, Path(sys.executable).with_name("segfuse"), *words)


def workflow(folder, config, *words):
    (folder / "config.json").write_text(json.dumps(config, default=str))
    return segfuse(folder, "run", "config.json", *words)


def script(folder, name, *words):
    """One of `baselines/`. Like a command of segfuse, it pays for its start."""
    return command(folder, sys.executable, Path(__file__).parent / "baselines" / name, *words)
