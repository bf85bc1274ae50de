"""A network with its preprocessing: images in, logits of the same size out."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

import safetensors.torch
import torch
from torch import Tensor, nn

from segfuse.errors import SegfuseError, listed
from segfuse.networks.card import HEADER_KEY, Card, read_card
from segfuse.networks.catalogue import NETWORKS
from segfuse.networks.deeplab import resize


class Segmenter(nn.Module):
    """Lives on the GPU if there is one. Its weights are random until some are loaded."""

    def __init__(self, card: Card):
        super().__init__()
        architecture = NETWORKS[card.network]
        backbone = resolve_name(f"{__package__}.{architecture.backbone.module}")
        head = resolve_name(f"{__package__}.{architecture.head}")
        self.card = card
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = head(backbone(), len(card.classes))
        self.network.to(self.device, memory_format=torch.channels_last)
        self.mean, self.std = 255 * torch.tensor([card.mean, card.std], device=self.device)

    def forward(self, images: Tensor) -> Tensor:
        """RGB (N, H, W, 3) uint8, on any device, to logits (N, C, H, W) float32."""
        normalised = ((images.to(self.device) - self.mean) / self.std).permute(0, 3, 1, 2)
        return resize(self.network(normalised).float().contiguous(), normalised)

    @classmethod
    def load(cls, checkpoint: Path) -> "Segmenter":
        segmenter = cls(read_card(checkpoint))
        _load_exactly(segmenter.network, _read_tensors(checkpoint), checkpoint)
        return segmenter.eval()

    def load_imagenet(self, weights: Path) -> None:
        """Fill the backbone from a classifier with timm's key names."""
        backbone, tensors = self.network.backbone, _read_tensors(weights)
        renamed = {
            ours + key.removeprefix(theirs): tensor
            for ours, theirs in backbone.imagenet_names().items()
            for key, tensor in tensors.items()
            if key.startswith(f"{theirs}.")
        }
        _load_exactly(backbone, renamed, weights)

    def checkpoint(self) -> bytes:
        state = {key: value.cpu().contiguous() for key, value in self.network.state_dict().items()}
        return safetensors.torch.save(state, {HEADER_KEY: self.card.model_dump_json()})


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load_file(path)
    except safetensors.SafetensorError as error:
        raise SegfuseError(
            f"{path} is not a whole safetensors file ({error}). Replace it."
        ) from None


def _load_exactly(module: nn.Module, tensors: Mapping[str, Tensor], source: Path) -> None:
    wanted = {(key, value.shape) for key, value in module.state_dict().items()}
    found = {(key, value.shape) for key, value in tensors.items()}
    if misfits := sorted({key for key, _ in wanted ^ found}):
        raise SegfuseError(
            f"{source} does not fit {type(module).__name__}: {listed(misfits, 3)} are missing, "
            "left over or of another shape. Check that it is the right file."
        )
    module.load_state_dict(tensors)
