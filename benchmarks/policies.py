"""Score the ways to fuse on a target, on its parts, on subsets of its teachers, and with crowds.

    python benchmarks/policies.py CONFIG OUTPUT

CONFIG needs `target.labels`. OUTPUT is an output folder, whose cache is filled once.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from trials import Distorted, Distortion, Trial, open_trial, print_header, print_row

VARIANTS = ["pixel", "mean", "oracle", "certainty", "agreement", "auto", "weighted"]
OURS = ["auto", "weighted"]


def shifted(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.roll(labels, random.integers(-2, 3, size=2), axis=(0, 1))


def noisy(classes: int, share: float, side: int) -> Distortion:
    """Gives that share of the squares of this side a random class."""

    def distort(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        rows, columns = np.ix_(*(np.arange(length) // side for length in labels.shape))
        grid = rows.max() + 1, columns.max() + 1
        is_hit, noise = random.random(grid) < share, random.integers(classes, size=grid)
        return np.where(is_hit[rows, columns], noise.astype(np.uint8)[rows, columns], labels)

    return distort


def compare_variants(trial: Trial) -> None:
    def row(title: str, trials: list[Trial]) -> None:
        table = [
            [max(each.ranking().values()), *each.scores(VARIANTS), *blind(each)] for each in trials
        ]
        print_row(title, *np.mean(table, axis=0).tolist())

    def blind(each: Trial) -> list[float]:
        return replace(each, features=None).scores(OURS)

    print_header("", "Best teacher", *VARIANTS, *(f"{name}, no images" for name in OURS))
    row("All", [trial])
    for name, part in trial.folders().items():
        row(name, [part])
    for size in range(2, len(trial.teachers)):
        subsets = trial.subsets(size, 4)
        row(f"{size} teachers, mean of {len(subsets)}", subsets)


def try_hardships(trial: Trial) -> None:
    best, *_, worst = trial.ranking()
    classes, bare = len(trial.classes), {name: Distorted(t) for name, t in trial.teachers.items()}
    copies = {f"copy{i}": trial.teachers[worst] for i in range(5)}
    hardships = {
        "Label maps alone": replace(trial, teachers=bare),
        "Exact copies of the worst": replace(trial, teachers={**trial.teachers, **copies}),
        "Shifted copies of the worst": trial.joined_by_five(worst, shifted),
        "The worst with 5% noise": trial.joined_by_five(worst, noisy(classes, 0.05, 1)),
        "The worst with 10% blots": trial.joined_by_five(worst, noisy(classes, 0.1, 16)),
        "The worst with 40% noise": trial.joined_by_five(worst, noisy(classes, 0.4, 1)),
        "The best with 50% blots": trial.joined_by_five(best, noisy(classes, 0.5, 16)),
        "Pure noise": trial.joined_by_five(worst, noisy(classes, 1, 4)),
    }
    print_header("", *OURS, *(f"{name}, no images" for name in OURS))
    for title, each in hardships.items():
        print_row(title, *each.scores(OURS), *replace(each, features=None).scores(OURS))


def try_seeds(trial: Trial) -> None:
    table = np.array([replace(trial, seed=seed).scores(OURS) for seed in range(12)])
    print_header("", *OURS)
    for count in (5, 12):
        spans = (f"{min(column):.1f} to {max(column):.1f}" for column in table[:count].T)
        print_row(f"{count} seeds", *spans)


def try_calibration(trial: Trial) -> None:
    """Three draws of each size. All are scored on the same images, which none of them holds."""
    order = np.random.default_rng(0).permutation(len(trial.frames))
    spare, rest = ([trial.frames[i] for i in part] for part in np.split(order, [30]))
    print_header("Calibration images", *OURS)
    print_row(0, *replace(trial, frames=rest).scores(OURS))
    for count in (2, 5, 10):
        draws = [spare[start : start + count] for start in (0, 10, 20)]
        table = [replace(trial, frames=rest, calibration=draw).scores(OURS) for draw in draws]
        print_row(count, *np.mean(table, axis=0).tolist())


if __name__ == "__main__":
    whole = open_trial(*(Path(argument).resolve() for argument in sys.argv[1:]))
    for experiment in (compare_variants, try_hardships, try_seeds, try_calibration):
        experiment(whole)
