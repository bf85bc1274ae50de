"""Images beside their label maps, in the manner of Figure S3."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.ImageColor import getrgb

from segfuse.arrays import Labels
from segfuse.data.classes import Classes, palette
from segfuse.data.colours import painted
from segfuse.data.images import Frame, encode_image
from segfuse.fusion.channel import claims_of
from segfuse.policies.evidence import Policy, owner_indices
from segfuse.report.diagnostics import Diagnosis, claimants, differ

OF_EACH_KIND, LONGEST_SIDE = 4, 640
MOST_BYTES = 4_000_000
UNCLAIMED, SETTLED, CONTESTED = "#ffd60a", "#101010", "#ff3b30"


class Pick(NamedTuple):
    name: str
    disagreement: float
    is_typical: bool


class Strip(NamedTuple):
    """An image, and what is laid over it in each of its panels."""

    pick: Pick
    image: Image.Image
    overlays: Sequence[tuple[str, Image.Image]]


class Encoded(NamedTuple):
    """The same as data URLs."""

    pick: Pick
    size: tuple[int, int]
    image: str
    overlays: list[tuple[str, str]]


def pick_images(diagnosis: Diagnosis) -> list[Pick]:
    """From the middle of the ranking by disagreement, and from its top."""
    ranking = diagnosis.by_image
    top = [row for row in ranking[: min(OF_EACH_KIND, len(ranking) // 2)] if row.disagreement]
    rest = ranking[len(top) :]
    places = np.unique((np.linspace(0.3, 0.7, OF_EACH_KIND) * len(rest)).astype(int))
    typical = [Pick(*rest[place][:2], is_typical=True) for place in places]
    return typical + [Pick(*row[:2], is_typical=False) for row in top]


def thumbnail(frame: Frame) -> Image.Image:
    return _within(frame.read(), LONGEST_SIDE)


def shrunk(labels: Labels, image: Image.Image) -> Labels:
    return np.asarray(Image.fromarray(labels).resize(image.size, Image.Resampling.NEAREST))


def coloured(labels: Labels, classes: Classes) -> Image.Image:
    return painted(labels, palette(classes))


def conflicts(maps: Mapping[str, Labels], policy: Policy) -> Image.Image:
    """Contested and unclaimed pixels. Without a policy, those where any two teachers differ."""
    names, stack = list(maps), np.stack(list(maps.values()))
    if policy:
        number = claimants(claims_of(stack, owner_indices(policy, names)))
    else:
        number = np.any([differ(*pair) for pair in combinations(stack, 2)], axis=0) + np.uint8(1)
    colours = bytes([*getrgb(UNCLAIMED), *getrgb(SETTLED), *getrgb(CONTESTED)])
    return painted(number.clip(max=2), colours)


def encode(strips: Sequence[Strip], side: int = LONGEST_SIDE) -> list[Encoded]:
    """At the largest size at which all of them together stay within the budget."""
    encoded = [_encoded(strip, side) for strip in strips]
    size = sum(len(it.image) + sum(len(url) for _, url in it.overlays) for it in encoded)
    return encoded if size <= MOST_BYTES else encode(strips, side * 2 // 3)


def _encoded(strip: Strip, side: int) -> Encoded:
    def url(picture: Image.Image, kind: str) -> str:
        content = encode_image(_within(picture, side), kind)
        return f"data:image/{kind};base64,{b64encode(content).decode()}"

    overlays = [(title, url(overlay, "png")) for title, overlay in strip.overlays]
    return Encoded(strip.pick, strip.image.size, url(strip.image, "jpeg"), overlays)


def _within(picture: Image.Image, side: int) -> Image.Image:
    """Pillow takes the nearest pixel for a palette image."""
    scale = min(1, side / max(picture.size))
    width, height = (max(1, round(scale * length)) for length in picture.size)
    return picture.resize((width, height), reducing_gap=2)
