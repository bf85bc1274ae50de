"""Synthetic street scenes for the built-in example: one kind of street, in two looks."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from segfuse.arrays import Labels

VERSION = 1  # raise it when the scenes change
WIDTH, HEIGHT = 128, 96

type Colour = tuple[int, int, int]

# For each class: its colour, and by how much that of one object may differ.
PAINTS: dict[str, tuple[Colour, int]] = {
    "road": ((85, 85, 92), 5),
    "sidewalk": ((170, 160, 150), 8),
    "building": ((165, 125, 105), 22),
    "pole": ((50, 55, 60), 8),
    "traffic sign": ((235, 195, 40), 15),
    "vegetation": ((65, 135, 55), 14),
    "sky": ((135, 185, 240), 8),
    "person": ((205, 65, 75), 25),
    "car": ((60, 85, 180), 32),
}
CLASSES = tuple(PAINTS)


@dataclass(frozen=True)
class Look:
    light: tuple[float, float, float]
    haze: float
    blur: float
    grain: float


NOON = Look(light=(1.0, 1.0, 1.0), haze=0.0, blur=0.0, grain=2.0)
DUSK = Look(light=(0.95, 0.72, 0.62), haze=0.2, blur=0.4, grain=4.0)
HAZE_COLOUR = (190, 140, 130)


def draw_scene(split: str, index: int) -> tuple[Image.Image, Labels]:
    look = NOON if split == "source" else DUSK
    street = _Street(np.random.default_rng([*split.encode(), index]))
    street.draw()
    pixels = np.asarray(street.image.filter(ImageFilter.GaussianBlur(look.blur))) * look.light
    pixels = (1 - look.haze) * pixels + look.haze * np.array(HAZE_COLOUR)
    pixels += street.random.normal(0, look.grain, pixels.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), np.asarray(street.labels)


class _Street:
    """Paints an image and its labels together, from the back to the front."""

    def __init__(self, random: np.random.Generator):
        self.random = random
        self.image = Image.new("RGB", (WIDTH, HEIGHT))
        self.labels = Image.new("L", (WIDTH, HEIGHT))
        self.horizon = random.uniform(0.45, 0.58) * HEIGHT
        self.centre = random.uniform(0.35, 0.65) * WIDTH

    def draw(self) -> None:
        uniform, horizon = self.random.uniform, self.horizon
        self.paint("sky", "rectangle", 0, 0, WIDTH, horizon)
        for left, right in pairwise(np.cumsum([-5, *uniform(18, 36, 7)])):
            if uniform() < 0.75:
                self.building(left, horizon - uniform(16, 44), right)
        self.paint("sidewalk", "rectangle", 0, horizon, WIDTH, HEIGHT)
        kerbs = [self.spot(side, depth) for side, depth in ((-1, 0), (1, 0), (1, 1), (-1, 1))]
        self.paint("road", "polygon", *np.ravel(kerbs))
        for x, radius in zip(uniform(0, WIDTH, 3), uniform(7, 14, 3), strict=True):
            self.paint(
                "vegetation", "ellipse", x - radius, horizon - 2.4 * radius, x + radius, horizon
            )

        things = [self.car, self.car, self.person, self.person, self.sign, self.sign]
        depths = np.sort(uniform(0.15, 0.8, len(things)))
        for index, depth in zip(self.random.permutation(len(things)), depths, strict=True):
            side = uniform(-0.7, 0.7) if things[index] == self.car else uniform(1.05, 1.5)
            things[index](*self.spot(side * self.random.choice([-1, 1]), depth), 0.55 + depth)

    def spot(self, side: float, depth: float) -> tuple[float, float]:
        """The point on the ground: `side` is ±1 at the kerbs, and `depth` 0 at the horizon."""
        return self.centre + side * (10 + 48 * depth), self.horizon + depth * (
            HEIGHT - self.horizon
        )

    def building(self, left: float, top: float, right: float) -> None:
        self.paint("building", "rectangle", left, top, right, self.horizon)
        for x in np.arange(left + 3, right - 4, 7):
            for y in np.arange(top + 3, self.horizon - 5, 8):
                self.paint("building", "rectangle", x, y, x + 2, y + 3, shade=0.55)

    def car(self, x: float, y: float, size: float) -> None:
        self.paint(
            "car", "rectangle", x - 8 * size, y - 17 * size, x + 8 * size, y - 9 * size, shade=1.4
        )
        self.paint("car", "rectangle", x - 13 * size, y - 10 * size, x + 13 * size, y - 2 * size)
        for wheel in (x - 11 * size, x + 6 * size):
            self.paint("car", "ellipse", wheel, y - 5 * size, wheel + 5 * size, y, shade=0.2)

    def person(self, x: float, y: float, size: float) -> None:
        self.paint("person", "rectangle", x - 3 * size, y - 10 * size, x + 3 * size, y, shade=0.5)
        self.paint("person", "ellipse", x - 4 * size, y - 21 * size, x + 4 * size, y - 7 * size)
        self.paint("person", "ellipse", x - 3 * size, y - 26 * size, x + 3 * size, y - 20 * size)

    def sign(self, x: float, y: float, size: float) -> None:
        self.paint("pole", "rectangle", x - 1.5 * size, y - 34 * size, x + 1.5 * size, y)
        self.paint(
            "traffic sign", "ellipse", x - 6 * size, y - 44 * size, x + 6 * size, y - 32 * size
        )

    def paint(self, name: str, shape: str, *points: float, shade: float = 1.0) -> None:
        base, spread = PAINTS[name]
        colour = (self.random.normal(base, spread) * shade).clip(0, 255).astype(int)
        corners = [float(point) for point in points]
        getattr(ImageDraw.Draw(self.image), shape)(corners, fill=tuple(colour))
        getattr(ImageDraw.Draw(self.labels), shape)(corners, fill=CLASSES.index(name))
