"""Making sense of what a network returns."""

import torch
from torch import Tensor

from segfuse.errors import SegfuseError, blamed_on, listed
from segfuse.names import match_name

MAIN_OUTPUTS = ("out", "logits")  # the names in torchvision and in transformers


def class_maps(outputs: dict[str, Tensor], wanted: str | None, classes: int) -> Tensor:
    """(N, classes, h, w) float32, from logits, probabilities or class ids."""
    output = _choose(outputs, wanted)
    if not output.is_floating_point() and (ids := output.squeeze(1)).ndim == 3:
        if not 0 <= ids.min() <= ids.max() < classes:
            raise _other_classes(f"ids from {int(ids.min())} to {int(ids.max())}", classes)
        return (ids[:, None] == torch.arange(classes, device=ids.device)[:, None, None]).float()
    if output.ndim != 4 or classes not in (output.shape[1], output.shape[3]):
        raise _other_classes(f"the shape {list(output.shape)}", classes)
    return (output if output.shape[1] == classes else output.movedim(3, 1)).float().contiguous()


def are_probabilities(maps: Tensor) -> bool:
    """Exported networks often end in a softmax, and a second one would flatten it."""
    sample = maps[..., ::4, ::4]
    return bool(sample.min() >= 0 and (sample.sum(1) - 1).abs().max() < 0.02)


def _choose(outputs: dict[str, Tensor], wanted: str | None) -> Tensor:
    if wanted is not None:
        with blamed_on("output"):
            return outputs[match_name(wanted, outputs, "output of the network")]
    names = [name for name in MAIN_OUTPUTS if name in outputs] or list(outputs)
    if len(names) != 1:
        found = [f"{name} {list(tensor.shape)}" for name, tensor in outputs.items()]
        raise SegfuseError(
            f"the network returns {len(found)} tensors: {listed(found)}. It must return one, "
            "or else `output:` must name the one to use."
        )
    return outputs[names[0]]


def _other_classes(found: str, classes: int) -> SegfuseError:
    return SegfuseError(
        f"the network's output has {found}, which does not fit {classes} classes. "
        "Give the teacher's own classes as `classes:`."
    )
