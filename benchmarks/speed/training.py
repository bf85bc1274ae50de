"""An epoch, data loading included, against a plain float32 loop with a `DataLoader`."""

from baselines import plain_torch
from pictures import CLASSES, lay_out, trained
from segfuse.tuning import reuse_freed_memory
from timing import script, seconds, workflow

CASES = [(120, (480, 360), 192), (48, (2048, 1024), 512)]


def config_for(**student):
    return {
        "classes": CLASSES,
        "target": {"images": "images"},
        "teachers": {"it": {"predictions": "labels"}},
        "student": {"weights": None, "early_stopping": False, **student},
    }


def rows(data, folder):
    baselines = []
    for count, size, side in CASES:
        lay_out(data, place := folder / str(side), count, size)
        baselines.append(seconds(plain_torch.train, place / "images", place / "labels", side))
    reuse_freed_memory()  # as the command line does. It lasts, so the baselines went first
    for (count, (width, height), side), baseline in zip(CASES, baselines, strict=True):
        place, title = folder / str(side), f"{count} of {width}x{height}, crops of {side}"
        settings = {"weights": None, "epochs": 1, "crop": side}
        yield "The loop", title, seconds(lambda: trained(place, **settings)), baseline  # noqa: B023

        workflow(place, config_for(**settings), "labels")
        ours = workflow(place, config_for(**settings), "student")
        yield (
            "Workflow",
            title,
            ours,
            script(place, "plain_torch.py", "train", "images", "labels", side),
        )
