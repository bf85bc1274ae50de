"""A target with ground truth, and variations on it, for policies.py and ablations.py."""

import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from segfuse.arrays import Labels
from segfuse.config.fusion import SHORTHANDS, FusionSettings
from segfuse.data.classes import Classes
from segfuse.data.images import Frame
from segfuse.data.masks import MaskFolder
from segfuse.judging.features import Features
from segfuse.judging.hearing import Exhibit, Hearing
from segfuse.judging.settings import JudgeSettings
from segfuse.labelling.methods import METHODS
from segfuse.pipeline.plan import PLAN_FILE, read_plan
from segfuse.pipeline.run import Run
from segfuse.policies.choice import choose_policy
from segfuse.policies.evidence import Evidence
from segfuse.scoring.iou import class_mean, score
from segfuse.storage.hashing import digest
from segfuse.teachers.teacher import StoredPredictions
from segfuse.tuning import reuse_freed_memory

type Distortion = Callable[[np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Trial:
    classes: Classes
    frames: Sequence[Frame]
    teachers: Mapping[str, StoredPredictions]
    truth: MaskFolder
    features: Features | None
    seed: int = 0
    calibration: Sequence[Frame] = ()

    def miou(self, source) -> float:
        return class_mean(score(source, self.truth, self.frames))

    def ranking(self) -> dict[str, float]:
        """The teachers' mIoU, the best first."""
        mious = {name: self.miou(teacher) for name, teacher in self.teachers.items()}
        return dict(sorted(mious.items(), key=lambda item: -item[1]))

    def scores(self, variants: Iterable[str]) -> list[float]:
        exhibits = [Exhibit(JudgeSettings().sample(self.frames, self.seed), self.teachers)]
        if self.calibration:
            exhibits.append(Exhibit(self.calibration, self.teachers, self.truth))
        verdict = Hearing(exhibits, self.features, self.seed).decide()
        evidence = Evidence(self.classes, self.teachers, self.frames, self.seed, verdict)

        def fusion(variant: str):
            settings = FusionSettings(**SHORTHANDS[variant])
            shown = replace(evidence, truth=self.truth) if variant == "oracle" else evidence
            policy = choose_policy(settings.policy, shown).policy if variant not in METHODS else {}
            return METHODS[settings.method](self.teachers, settings, policy, verdict, self.features)

        return [self.miou(fusion(variant)) for variant in variants]

    def folders(self) -> dict[str, Self]:
        """A trial for each subfolder of the images."""
        groups: dict[str, list[Frame]] = {}
        for frame in self.frames:
            groups.setdefault(frame.name.rpartition("/")[0], []).append(frame)
        return {name: replace(self, frames=frames) for name, frames in groups.items() if name}

    def subsets(self, size: int, count: int) -> list[Self]:
        """Of the teachers, drawn at random."""
        random, drawn = np.random.default_rng(size), set()
        for _ in range(100):
            if len(drawn) < count:
                drawn.add(tuple(sorted(random.choice(list(self.teachers), size, replace=False))))
        return [self.among(names) for names in sorted(drawn)]

    def among(self, names: Iterable[str]) -> Self:
        return replace(self, teachers={str(name): self.teachers[name] for name in names})

    def joined_by_five(self, original: str, distortion: Distortion) -> Self:
        crowd = {f"crowd{i}": Distorted(self.teachers[original], distortion, i) for i in range(5)}
        return replace(self, teachers={**self.teachers, **crowd})


@dataclass
class Distorted:
    """The label maps of a teacher, distorted or not, without its softmax maps."""

    original: StoredPredictions
    distortion: Distortion | None = None
    seed: int = 0
    softmax_scale: float = field(default=1, init=False)

    @property
    def has_class(self) -> tuple[bool, ...]:
        return self.original.has_class

    def key(self, frame: Frame) -> str:
        return digest(self.original.key(frame), self.seed)

    def has_softmax(self, frame: Frame) -> bool:
        return False

    def labels(self, frame: Frame) -> Labels:
        labels = self.original.labels(frame)
        random = np.random.default_rng([self.seed, int(frame.digest, 16)])
        return self.distortion(labels, random) if self.distortion else labels


def open_trial(config: Path, output: Path) -> Trial:
    """Runs the workflow, to have the predictions and the features of all images in its cache."""
    overrides = [f"output={output}", "student=null", "fusion={method: weighted}"]
    command = [Path(sys.executable).with_name("segfuse"), "run", config, "labels", "--config"]
    subprocess.run([*command, *overrides], check=True, capture_output=True)
    reuse_freed_memory()
    run = Run(read_plan(output / PLAN_FILE).config)
    frames, truth = run.frames("target"), run.truth("target")
    return Trial(run.classes, frames, run.ensemble(), truth, run.features())


def print_row(*cells: object) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
