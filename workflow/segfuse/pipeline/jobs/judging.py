"""Describing the images, and weighing the teachers on a sample of them."""

import logging
from pathlib import Path

from segfuse.cache.claims import JUDGE, write_claim
from segfuse.judging.hearing import Exhibit, Hearing
from segfuse.judging.verdict import Verdict, read_verdict
from segfuse.pipeline.run import Run
from segfuse.storage.atomic import write_atomically
from segfuse.storage.outputs import WORK

log = logging.getLogger(__name__)


def describe_images(run: Run, _: str) -> list[Path]:
    features, frames = run.features(), run.described_frames()
    arrays = [features.array(frame) for frame in frames]
    claim = write_claim(run.cache, run.output, JUDGE, (array.folder for array in arrays))
    features.fill(frames)
    return [claim, *(file for array in arrays for file in (array.metadata, array.chunk))]


def fit_judge(run: Run, _: str) -> list[Path]:
    hearing, file = _hearing(run)
    if not file.exists():
        write_atomically(file, hearing.decide().to_bytes())
    for earlier in set(file.parent.glob("*.npz")) - {file}:
        earlier.unlink(missing_ok=True)
    return [file]


def stored_verdict(run: Run) -> Verdict:
    hearing, file = _hearing(run)
    return read_verdict(file, hearing.teachers)


def _hearing(run: Run) -> tuple[Hearing, Path]:
    exhibits = [
        Exhibit(
            frames,
            {name: run.predictions(name, split) for name in run.config.teachers},
            run.truth(split) if split == "calibration" else None,
        )
        for split, frames in run.judged_frames().items()
    ]
    hearing = Hearing(exhibits, run.features(), run.config.fusion.seed)
    return hearing, run.outputs.root / WORK / "verdicts" / f"{hearing.key}.npz"
