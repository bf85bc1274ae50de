"""What each part of the judge is worth: the mIoU of `auto` and `weighted` without it.

    python benchmarks/ablations.py CONFIG OUTPUT

The arguments are those of policies.py.
"""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np

from trials import Trial, open_trial, print_header, print_row

CHANGES = {
    "As it is": ("judging.with_images.ROUNDS", 4),
    "A hundredth of the penalty": ("judging.with_images.PENALTY", 0.05),
    "No class balance": ("judging.with_images.BALANCE", 0),
    "One round": ("judging.with_images.ROUNDS", 1),
    "Trust in proportion to agreement": ("judging.trust.STRICTNESS", 1),
    "Always a full say": ("judging.with_images.MODESTY", 0),
    "Softmax maps without the labels": ("fusion.weighted.LABEL_SHARE", 0),
}


def main(trial: Trial) -> None:
    columns = {name: [part] for name, part in trial.folders().items()} or {"All": [trial]}
    sizes = range(2, len(trial.teachers))
    columns["Subsets"] = [subset for size in sizes for subset in trial.subsets(size, 1)]
    print_header("auto / weighted", *columns)
    for title, (constant, value) in CHANGES.items():
        with patch(f"segfuse.{constant}", value):
            means = [
                np.mean([each.scores(["auto", "weighted"]) for each in trials], axis=0)
                for trials in columns.values()
            ]
        print_row(title, *(f"{auto:.1f} / {weighted:.1f}" for auto, weighted in means))


if __name__ == "__main__":
    main(open_trial(*(Path(argument).resolve() for argument in sys.argv[1:])))
