"""What it takes to load a checkpoint. It is kept in the header of the safetensors file."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeFloat, ValidationError
from safetensors import SafetensorError, safe_open

from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError
from segfuse.networks.catalogue import IMAGENET_MEAN, IMAGENET_STD, NetworkName
from segfuse.networks.procedure import Procedure, SizeSetting
from segfuse.settings import Settings

FILE_NAME = "model.safetensors"
HEADER_KEY = "segfuse"


class Card(Settings):
    format: Literal[1] = 1
    network: NetworkName
    classes: Classes
    mean: tuple[float, float, float] = IMAGENET_MEAN
    std: tuple[float, float, float] = IMAGENET_STD
    size: SizeSetting | None = None
    beta: NonNegativeFloat | None = None
    """The weight of an auxiliary head, in place of the network's usual one."""

    @property
    def procedure(self) -> Procedure:
        as_trained = Procedure(size=self.size, resample="bicubic") if self.size else Procedure()
        return as_trained.over(Procedure(mean=self.mean, std=self.std, align_corners=True))


def checkpoint_in(path: Path) -> Path:
    """In a student's folder, unless it is the file itself."""
    return path / FILE_NAME if path.is_dir() else path


def find_checkpoint(student: Path) -> Path:
    """It must be one that segfuse wrote."""
    file = checkpoint_in(student)
    if not (file.is_file() and read_card(file)):
        raise SegfuseError(
            f"{file} is missing, or is no whole checkpoint from segfuse. "
            "Give a student's folder, such as results/student."
        )
    return file


def read_card(checkpoint: Path) -> Card | None:
    """None for a file that segfuse did not write."""
    try:
        with safe_open(checkpoint, "numpy") as file:
            header = file.metadata() or {}
        return Card.model_validate_json(header[HEADER_KEY])
    except SafetensorError, KeyError:
        return None
    except ValidationError:
        raise SegfuseError(f"{checkpoint} is from a newer segfuse. Upgrade to load it.") from None
