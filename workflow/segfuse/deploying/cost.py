"""A network's size and speed, as in Table S3."""

from typing import NamedTuple


class Cost(NamedTuple):
    parameters: int
    milliseconds: float
    image_size: str
    device: str
