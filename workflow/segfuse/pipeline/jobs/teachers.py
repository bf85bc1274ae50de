"""Filling the cache."""

import json
from pathlib import Path

from segfuse.cache.claims import JUDGE, withdraw_claims, write_claim
from segfuse.cache.store import softmax_group
from segfuse.needs import Need
from segfuse.pipeline.run import CACHE_INDEX, Run


def predict(run: Run, name: str) -> list[Path]:
    splits = run.splits_of(name) if name in run.config.teachers else run.scored_splits(name)
    work = [(run.predictions(name, split), run.frames(split)) for split in splits]
    arrays = [array for cached, frames in work for f in frames for array in cached.arrays(f)]
    # The claim goes first, so that nothing is pruned while this job runs.
    claim = write_claim(run.cache, run.output, name, (array.folder for array in arrays))
    for cached, frames in work:
        cached.fill(frames)
    return [claim, *(file for array in arrays for file in (array.metadata, array.chunk))]


def index_cache(run: Run, _: str) -> list[Path]:
    def keys(name: str, split: str) -> dict[str, str]:
        teacher = run.teacher(name, split)
        return {frame.name: teacher.key(frame) for frame in run.frames(split)}

    teachers = {
        name: {s: keys(name, s) for s in run.splits_of(name)} for name in run.config.teachers
    }
    softmax = softmax_group(scale) if (scale := run.config.softmax_scale) else None
    index = {"format": 1, "classes": run.classes, "softmax": softmax, "teachers": teachers}
    judge = [JUDGE] if Need.VERDICT in run.config.needs else []
    withdraw_claims(run.cache, run.output, but=[*teachers, *judge, *run.scored_names()])
    run.outputs.write(CACHE_INDEX, json.dumps(index, indent=1).encode())
    return [run.output / CACHE_INDEX]
