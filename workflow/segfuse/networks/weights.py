"""Reading files of weights without running code, and matching them to a network key by key."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from segfuse.errors import SegfuseError, listed
from segfuse.networks.pickles import unpickle

type Layout = Mapping[str, Sequence[int]]
"""The shape under each key of a state dict."""

WRAPPERS = ("model", "state_dict", "model_state_dict", "model_state")
COUNTER = "num_batches_tracked"  # old files lack it, and it has no part in any result


def read_tensors(path: Path) -> dict[str, Tensor]:
    with path.open("rb") as file:
        is_safetensors = file.read(9).endswith(b"{")  # its JSON header follows eight bytes
    try:
        content = safetensors.torch.load_file(path) if is_safetensors else unpickle(path)
    except Exception as error:  # a damaged pickle can raise anything
        if code := re.search(r"GLOBAL (\S+)", str(error)):
            raise SegfuseError(
                f"{path} holds pickled code ({code[1]}), which segfuse does not run. Save the "
                "weights alone, with torch.save(model.state_dict(), path)."
            ) from None
        raise SegfuseError(
            f"{path} is not a whole state dict or safetensors file. Replace it. If it is "
            "TorchScript or an exported model, give it as `model:`."
        ) from None
    while isinstance(content, dict) and (
        inner := [content[key] for key in WRAPPERS if isinstance(content.get(key), dict)]
    ):
        content = inner[0]
    entries = content if isinstance(content, dict) else {}
    tensors = {str(key): value for key, value in entries.items() if isinstance(value, Tensor)}
    if not tensors:
        raise SegfuseError(
            f"{path} holds no weights at its top or under {listed(WRAPPERS)}. "
            f"It has: {listed(entries) or 'no keys'}. Save the state dict alone."
        )
    return tensors


def without_prefix(tensors: Mapping[str, Tensor], wanted: Collection[str]) -> dict[str, Tensor]:
    """Drops what wrappers such as DataParallel put before every key."""
    while tensors.keys().isdisjoint(wanted) and all("." in key for key in tensors):
        if len({key.partition(".")[0] for key in tensors}) > 1:
            break
        tensors = {key.partition(".")[2]: value for key, value in tensors.items()}
    return dict(tensors)


def fit_exactly(
    tensors: Mapping[str, Tensor], layout: Layout, source: Path, naming: Callable[[str], str] = str
) -> dict[str, Tensor]:
    """The tensors under the layout's keys. `naming` gives the file's key for each of those."""
    keys = {naming(key): key for key in layout if not key.endswith(COUNTER)}
    found = {k: v for k, v in without_prefix(tensors, keys).items() if not k.endswith(COUNTER)}
    faults = {
        "Missing": [key for key in keys if key not in found],
        "Left over": [key for key in found if key not in keys],
        "Of another shape": [
            f"{key} is {list(value.shape)} for {list(layout[keys[key]])}"
            for key, value in found.items()
            if key in keys and list(value.shape) != list(layout[keys[key]])
        ],
    }
    if lines := [f"  {kind}: {listed(names, 4)}\n" for kind, names in faults.items() if names]:
        raise SegfuseError(
            f"{source} does not fit the network.\n{''.join(lines)}Check the file and the network. "
            "If only the number of classes differs, give the teacher's own as `classes:`."
        )
    return {keys[key]: value for key, value in found.items()}


def layout_of(module: torch.nn.Module) -> Layout:
    return {key: value.shape for key, value in module.state_dict().items()}
