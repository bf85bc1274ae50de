"""What it takes to load a checkpoint. It is kept in the header of the safetensors file."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError
from segfuse.networks.catalogue import NetworkName
from segfuse.settings import Settings

FILE_NAME = "model.safetensors"
HEADER_KEY = "segfuse"


class Card(Settings):
    format: Literal[1] = 1
    network: NetworkName
    classes: Classes
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)


def read_card(checkpoint: Path) -> Card:
    try:
        with safe_open(checkpoint, "numpy") as file:
            header = file.metadata() or {}
        return Card.model_validate_json(header[HEADER_KEY])
    except (SafetensorError, KeyError):
        raise SegfuseError(
            f"{checkpoint} is not a whole checkpoint written by segfuse. For a network from "
            "elsewhere, save its output and use `predictions:`."
        ) from None
    except ValidationError:
        raise SegfuseError(f"{checkpoint} is from a newer segfuse. Upgrade to load it.") from None
