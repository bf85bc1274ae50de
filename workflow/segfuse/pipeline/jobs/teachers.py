"""Filling the cache."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from segfuse.cache.arrays import ChunkArray
from segfuse.cache.claims import JUDGE, withdraw_claims, write_claim
from segfuse.cache.store import CachedPredictions, softmax_group
from segfuse.data.images import Frame
from segfuse.needs import Need
from segfuse.pipeline.run import CACHE_INDEX, Run


def predict(run: Run, name: str) -> Iterable[Path]:
    splits, (number, shards) = run.cached_splits(name), run.shard
    whole = [(run.predictions(name, split), run.frames(split)) for split in splits]
    own = [(cached, frames[number::shards]) for cached, frames in whole]
    # The claim goes first, so that nothing is pruned while this job runs.
    claim = write_claim(run.cache, run.output, name, (array.folder for array in _arrays(whole)))
    for cached, frames in own:
        cached.fill(frames)
    files = (file for it in _arrays(own) for file in (it.metadata, it.chunk))
    return files if number else chain([claim], files)  # the shards share one claim


def _arrays(work: list[tuple[CachedPredictions, list[Frame]]]) -> Iterator[ChunkArray]:
    return (array for cached, frames in work for frame in frames for array in cached.arrays(frame))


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
