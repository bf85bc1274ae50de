"""The layouts, by the name that `--format` takes."""

from segfuse.exporting.gtfine import GtFine
from segfuse.exporting.layout import Layout
from segfuse.exporting.mmseg import Mmseg
from segfuse.exporting.voc import Voc

LAYOUTS: dict[str, type[Layout]] = {"mmseg": Mmseg, "cityscapes": GtFine, "voc": Voc}
