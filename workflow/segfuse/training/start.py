"""The network that a training starts from."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from segfuse.data.classes import BUILT_IN, Classes, parse_classes
from segfuse.errors import SegfuseError
from segfuse.networks.card import Card, read_card
from segfuse.networks.catalogue import NETWORKS
from segfuse.networks.segmenter import Segmenter, build_network
from segfuse.networks.weights import layout_of, read_tensors
from segfuse.training.recipe import Recipe


def first_network(recipe: Recipe, classes: Classes, weights: Path | None) -> Segmenter:
    torch.manual_seed(recipe.seed)
    card = Card(network=recipe.network, classes=classes, size=recipe.size, beta=recipe.beta)
    segmenter = _filled(card, weights, must_be_whole=recipe.first_stage is not None)
    segmenter.network.backbone.requires_grad_(recipe.backbone_share > 0)
    for module in segmenter.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.train(not recipe.freeze_statistics)
            if recipe.freeze_norms:
                module.requires_grad_(False)
        if recipe.dropout is not True and isinstance(module, nn.Dropout | nn.Dropout2d):
            module.p = float(recipe.dropout)
    return segmenter


def _filled(card: Card, weights: Path | None, must_be_whole: bool) -> Segmenter:
    """`weights` may hold a whole segmentation network, or else an image classifier."""
    if weights and (donor := _donor(card, weights)):
        beta = donor.card.beta if card.beta is None else card.beta
        inherited = {"mean": donor.card.mean, "std": donor.card.std, "beta": beta}
        segmenter = Segmenter(card.model_copy(update=inherited))
        segmenter.network.load_state_dict(_inheritance(donor, segmenter))
        return segmenter
    if must_be_whole:
        raise SegfuseError(
            f"{weights} holds no whole {card.network}, so it cannot label images. To train on "
            "the source first, move `weights:` into `start:`."
        )
    if weights and any("layer5." in key for key in read_tensors(weights)):  # a Caffe DeepLab
        return _as_released(card, lambda segmenter: segmenter.load_pretrained(weights))
    segmenter = Segmenter(card)
    if weights:
        segmenter.load_pretrained(weights)
    return segmenter


def _donor(card: Card, weights: Path) -> Segmenter | None:
    if own := read_card(weights):
        return Segmenter(own).load(weights)
    last_key = _class_keys(card.network)[-1]
    counts = [len(value) for key, value in read_tensors(weights).items() if key.endswith(last_key)]
    if not counts:
        return None
    # A released file tells only how many classes it has.
    sets = card.classes, BUILT_IN["cityscapes"], BUILT_IN["synthia"], parse_classes(str(counts[0]))
    classes = next(each for each in sets if len(each) == counts[0])
    own = Card(network=card.network, classes=classes)
    return _as_released(own, lambda segmenter: segmenter.load(weights))


def _as_released(card: Card, fill: Callable[[Segmenter], object]) -> Segmenter:
    """With weights that expect the input of the network's authors."""
    released = NETWORKS[card.network].released
    mean, std = np.array([released.mean, released.std]) / released.pixel_range
    if released.channels == "bgr":
        mean, std = mean[::-1], std[::-1]
    donor = Segmenter(card.model_copy(update={"mean": (*mean.tolist(),), "std": (*std.tolist(),)}))
    fill(donor)
    if released.channels == "bgr":  # all checkpoints of segfuse take RGB
        stem = next(each for each in donor.modules() if isinstance(each, nn.Conv2d))
        stem.weight.data.copy_(stem.weight.data.flip(1))
    return donor


def _inheritance(donor: Segmenter, heir: Segmenter) -> dict[str, Tensor]:
    """Classes go by name. Those that the donor lacks start at random."""
    state, fresh = dict(donor.network.state_dict()), heir.network.state_dict()
    for key in _class_keys(heir.card.network):
        rows = dict(zip(donor.card.classes, state[key], strict=True))
        own = zip(heir.card.classes, fresh[key], strict=True)
        state[key] = torch.stack([rows.get(name, row) for name, row in own])
    return state


def _class_keys(network: str) -> list[str]:
    """Of the tensors that have a row for each class."""
    with torch.device("meta"):
        one, two = (layout_of(build_network(network, classes)) for classes in (1, 2))
    return [key for key in one if one[key] != two[key]]
