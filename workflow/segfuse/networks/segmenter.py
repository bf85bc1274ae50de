"""A network with its preprocessing: images in, logits of the same size out."""

import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from segfuse.errors import SegfuseError
from segfuse.networks.card import HEADER_KEY, Card, read_card
from segfuse.networks.catalogue import NETWORKS
from segfuse.networks.device import best_device
from segfuse.networks.parts import resize
from segfuse.networks.weights import fit_exactly, layout_of, read_tensors, without_prefix


def build_network(name: str, classes: int) -> Any:
    architecture = NETWORKS[name]
    backbone = resolve_name(f"{__package__}.{architecture.backbone.module}")
    return resolve_name(f"{__package__}.{architecture.head}")(backbone(), classes)


class Segmenter(nn.Module):
    """Lives on the GPU if there is one. Its weights are random until some are loaded."""

    def __init__(self, card: Card):
        super().__init__()
        self.card = card
        self.device = best_device()
        self.network = build_network(card.network, len(card.classes))
        if card.beta is not None:
            self.network.beta = card.beta
        self.network.to(self.device, memory_format=torch.channels_last)
        self.mean, self.std = 255 * torch.tensor([card.mean, card.std], device=self.device)

    def forward(self, images: Tensor) -> Tensor:
        """RGB (N, H, W, 3) uint8, on any device, to logits (N, C, H, W) float32."""
        normalised = self._normalised(images)
        return resize(self.network(normalised).float().contiguous(), normalised)

    def heads(self, images: Tensor) -> list[Tensor]:
        """The same for the main head alone, and then for the auxiliary one, if there is one."""
        if not NETWORKS[self.card.network].has_two_heads:
            return [self(images)]
        normalised = self._normalised(images)
        auxiliary, main = self.network.heads(normalised)
        return [resize(logits.float().contiguous(), normalised) for logits in (main, auxiliary)]

    def _normalised(self, images: Tensor) -> Tensor:
        return torch.permute((images.to(self.device) - self.mean) / self.std, (0, 3, 1, 2))

    def load(self, checkpoint: Path) -> Self:
        """From a file of segfuse's, or in the network's released layout."""
        tensors = _without_aliases(read_tensors(checkpoint), checkpoint)
        is_nested = any("backbone." in key for key in tensors)
        # The released teachers have the layers of their backbone beside their heads.
        is_flat = hasattr(self.network, "layer5") and not is_nested
        prefix = "backbone." if is_flat else ""
        layout = layout_of(self.network)
        state = fit_exactly(tensors, layout, checkpoint, lambda key: key.removeprefix(prefix))
        self.network.load_state_dict(state, strict=False)
        return self

    def load_pretrained(self, weights: Path) -> None:
        """Fill the backbone from an image classifier."""
        backbone = self.network.backbone
        layout, namings = layout_of(backbone), backbone.namings()
        tensors = without_prefix(read_tensors(weights), {n(k) for n in namings for k in layout})
        tensors = {k: v for k, v in tensors.items() if not k.startswith(backbone.classifier)}
        naming = max(namings, key=lambda naming: sum(naming(key) in tensors for key in layout))
        backbone.load_state_dict(fit_exactly(tensors, layout, weights, naming), strict=False)

    def checkpoint(self) -> bytes:
        state = {key: value.cpu().contiguous() for key, value in self.network.state_dict().items()}
        return safetensors.torch.save(state, {HEADER_KEY: self.card.model_dump_json()})


def load_segmenter(checkpoint: Path) -> Segmenter:
    """From a file of segfuse's."""
    card = read_card(checkpoint)
    assert card
    return Segmenter(card).load(checkpoint)


def _without_aliases(tensors: dict[str, Tensor], source: Path) -> dict[str, Tensor]:
    """The released MobileNetV2 students store each tensor of their backbone under two keys."""
    merged: dict[str, Tensor] = {}
    for key, tensor in tensors.items():
        name = re.sub(r"\.(low|high)_level_features\.", ".features.", key)
        if merged.setdefault(name, tensor) is not tensor and not merged[name].equal(tensor):
            raise SegfuseError(f"{source} has two values for {name}, one as {key}. Replace it.")
    return merged
