"""Spreading jobs over the GPUs of a workstation, which Snakemake does not do."""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack
from itertools import islice, takewhile
from pathlib import Path
from socket import gethostname
from urllib.parse import quote

from segfuse.storage.locks import try_lock

VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible_gpus() -> list[str]:
    """By names that CUDA takes. Asking torch would cost seconds, and fix the choice."""
    if VISIBLE in os.environ:
        names = (name.strip() for name in os.environ[VISIBLE].split(","))
        return list(takewhile(lambda name: name and not name.startswith("-"), names))
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    words = subprocess.run(query, capture_output=True, text=True).stdout.split()
    return [word for word in words if word.startswith("GPU-")]


def take_gpus(count: int) -> ExitStack:
    """Waits until that many are free, and hides the others. On a cluster, it sees no others."""
    gpus = visible_gpus() if count else []
    while len(gpus) > count:
        locks = Path.home() / ".cache/segfuse/gpus" / gethostname()  # for all of this user's runs
        with ExitStack() as held:
            free = (gpu for gpu in gpus if try_lock(locks / quote(gpu, safe=""), held))
            if len(taken := list(islice(free, count))) == count:
                os.environ[VISIBLE] = ",".join(taken)
                return held.pop_all()
        time.sleep(0.5)
    return ExitStack()
