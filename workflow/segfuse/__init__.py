"""Fuse several segmentation networks into pseudo-labels and one compact student."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from segfuse.deploying.student import load_student
    from segfuse.exporting.dataset import LabelledImages
    from segfuse.fusion.channel import fuse_channel
    from segfuse.fusion.mean import fuse_mean
    from segfuse.fusion.pixel import fuse_pixel
    from segfuse.scoring.confusion import confusion

__version__ = "0.1.0"  # here, since a job in a conda environment has no metadata of segfuse

__all__ = ["LabelledImages", "confusion", "fuse_channel", "fuse_mean", "fuse_pixel", "load_student"]

_HOMES = {
    "LabelledImages": "exporting.dataset",
    "confusion": "scoring.confusion",
    "fuse_channel": "fusion.channel",
    "fuse_mean": "fusion.mean",
    "fuse_pixel": "fusion.pixel",
    "load_student": "deploying.student",
}


def __getattr__(name: str) -> object:
    # On demand, so that the Snakefile and `--help` do not wait for numba or torch.
    if name not in _HOMES:
        raise AttributeError(f"module 'segfuse' has no attribute {name!r}")
    return getattr(import_module(f"segfuse.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
