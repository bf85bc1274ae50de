"""DACS (Tranheden et al., 2021): paste source classes into target images, and learn from both."""

from math import ceil

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageEnhance, ImageFilter

from segfuse.arrays import UNLABELLED, Labels
from segfuse.networks.procedure import Size
from segfuse.networks.segmenter import Segmenter
from segfuse.training.course import Course
from segfuse.training.crops import Crop
from segfuse.training.methods.settings import DacsSettings
from segfuse.training.methods.source_only import BothDomains
from segfuse.training.objectives.objective import Batch, Loss, Sample
from segfuse.training.start import first_network
from segfuse.training.team import Team

JITTER_CHANCE, BLUR_CHANCE, BLUR_SIGMAS = 0.8, 0.5, (0.15, 1.15)
BATCH_DRAWS, CROP_DRAWS = 2, 3  # streams of random numbers, apart from those of the crops


class Dacs(BothDomains):
    recipe: DacsSettings

    def __init__(self, course: Course):
        super().__init__(course)
        self.average = first_network(self.recipe, course.classes, course.weights)
        self.average.requires_grad_(False)

    def begin_round(self, number: int, segmenter: Segmenter, team: Team) -> None:
        super().begin_round(number, segmenter, team)
        shared = Size(*np.minimum(self.crops.size, self.targets.size).tolist())
        self.crops.size = self.targets.size = shared

    def sample(self, crop: Crop) -> Sample:
        (source, labels), target = super().sample(crop), self.targets[crop.position]
        seed, step = self.recipe.seed, crop.position // self.recipe.batch
        of_batch = np.random.default_rng([seed, step, 0, BATCH_DRAWS])
        of_crop = np.random.default_rng([seed, crop.position, 0, CROP_DRAWS])
        is_pasted = half_of_the_classes(labels, of_crop) & crop.window.is_inside
        mixed = Image.fromarray(np.where(is_pasted[..., None], source, target.image))
        if of_batch.random() < JITTER_CHANCE:
            mixed = _jitter(mixed, self.recipe.mix_jitter, of_crop)
        if of_batch.random() < BLUR_CHANCE:
            mixed = mixed.filter(ImageFilter.GaussianBlur(of_batch.uniform(*BLUR_SIGMAS)))
        return source, labels, target.image, target.window.is_inside, is_pasted, np.asarray(mixed)

    def loss(self, segmenter: Segmenter, part: Batch) -> Loss:
        source, labels, target, is_inside, is_pasted, mixed = part
        tops, guesses = self.average(target).softmax(1).max(1)
        trust = ((tops >= self.recipe.confidence) & is_inside).sum() / is_inside.sum()
        mixed_labels = torch.where(is_pasted, labels, guesses.where(is_inside, UNLABELLED))
        losses = self.pixel_losses(segmenter(mixed), mixed_labels)
        mean = self.cross_entropy(segmenter(source), labels).mean
        return Loss.of_images(mean + (losses * torch.where(is_pasted, 1, trust)).mean(), len(mixed))

    @torch.no_grad()
    def after_step(self, segmenter: Segmenter) -> None:
        """Only parameters: the copy has batch statistics of its own."""
        decay = min(1 - 1 / (self.step + 1), self.recipe.average_decay)
        torch._foreach_lerp_([*self.average.parameters()], [*segmenter.parameters()], 1 - decay)


def half_of_the_classes(labels: Labels, random: Generator) -> NDArray[np.bool_]:
    """Unlabelled pixels count as a class."""
    present = np.flatnonzero(np.bincount(labels.ravel()))
    return np.isin(labels, random.choice(present, ceil(len(present) / 2), replace=False))


def _jitter(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    for quality in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = quality(image).enhance(1 + random.uniform(-strength, strength))
    hue, *others = image.convert("HSV").split()
    turn = round(256 * random.uniform(-strength, strength))
    return Image.merge("HSV", [hue.point(lambda old: (old + turn) % 256), *others]).convert("RGB")
