"""The two formats of `torch.save`, read without running the code that a pickle can name."""

import pickle
import struct
from collections import OrderedDict
from io import BufferedReader
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

BYSTANDERS = [
    "argparse.Namespace",
    "numpy.dtype",
    "numpy.ndarray",
    *(f"numpy.{c}.multiarray.{f}" for c in ("core", "_core") for f in ("scalar", "_reconstruct")),
]
OLD_BYSTANDERS = ["__builtin__.set", "_codecs.encode", "torch.Size", "torch.device"]
STORAGES = {
    "BFloat16Storage": torch.bfloat16,
    "BoolStorage": torch.bool,
    "ByteStorage": torch.uint8,
    "CharStorage": torch.int8,
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "IntStorage": torch.int32,
    "LongStorage": torch.int64,
    "ShortStorage": torch.int16,
}


class Ignored:
    """Is unpickled in place of the scores and options that people save beside their weights."""

    def __init__(self, *arguments: object): ...

    def __setstate__(self, state: object) -> None: ...


def unpickle(path: Path) -> object:
    """An error for pickled code names it as `GLOBAL module.name`."""
    with path.open("rb") as file:
        if file.peek().startswith(b"PK"):
            with torch.serialization.safe_globals([(Ignored, name) for name in BYSTANDERS]):
                return torch.load(file, map_location="cpu", weights_only=True)
        return _unpickle_old(file)


def _unpickle_old(file: BufferedReader) -> object:
    """The format before torch 1.6, in which the paper's teachers were released.

    torch reads it only if it may run code. It is five pickles, and then the storages' bytes.
    """
    storages: dict[str, Tensor] = {}
    _magic, _version, _system, content, keys = (
        _OldUnpickler(file, storages).load() for _ in range(5)
    )
    for key in keys:
        storage = storages.pop(key)
        (count,), space = struct.unpack("<q", file.read(8)), storage.view(torch.uint8).numpy()
        if count != len(storage) or file.readinto(space) != len(space):
            raise EOFError
    if storages:
        raise EOFError
    return content


class _OldUnpickler(pickle.Unpickler):
    def __init__(self, file: BufferedReader, storages: dict[str, Tensor]):
        super().__init__(file, encoding="latin1")  # for the strings of Python 2
        self.storages = storages

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch" | "torch.cuda", _ if name in STORAGES:
                return STORAGES[name]
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda data, start, shape, steps, *_: data.as_strided(
                    shape, steps, data.storage_offset() + start
                )
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case _ if f"{module}.{name}" in [*BYSTANDERS, *OLD_BYSTANDERS]:
                return Ignored
        raise pickle.UnpicklingError(f"GLOBAL {module}.{name}")

    def persistent_load(self, reference: Any) -> Tensor:
        if reference[0] != "storage":
            raise pickle.UnpicklingError("GLOBAL torch.nn.Module")
        _, dtype, key, _, count, part = reference
        if key not in self.storages:
            self.storages[key] = torch.empty(count, dtype=dtype)
        return self.storages[key][part[1] :] if part else self.storages[key]
