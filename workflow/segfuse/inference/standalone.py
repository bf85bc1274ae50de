"""Building and calling a torch module, in this process or in a teacher's own environment.

There this file runs as a script. So it imports nothing of segfuse, and suits Python 3.7.
"""

from __future__ import annotations

import importlib
import io
import pickle
import sys
from collections.abc import Mapping
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import torch
from torch import Tensor


class TorchModule:
    def __init__(self, module: Any):
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.module = module.to(self.device)
        torch.backends.cudnn.allow_tf32 = False  # or float32 would be no finer than float16

    def forward(self, images: Tensor, half: bool) -> dict[str, Tensor]:
        images = images.to(self.device)
        with torch.no_grad():
            if not half:  # images come channels last, which is faster but breaks some networks
                return _named(self.module(images.contiguous()))
            dtype = torch.float16 if images.is_cuda else torch.bfloat16
            with torch.autocast(self.device.type, dtype):
                return _named(self.module(images))

    def layout(self) -> dict[str, list[int]]:
        return {key: list(value.shape) for key, value in self.module.state_dict().items()}

    def load(self, state: dict[str, Tensor]) -> None:
        self.module.load_state_dict(state, strict=False)


def build(folder: str, module: str, function: str, arguments: dict[str, Any]) -> TorchModule:
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True  # an edit within the same second would not void that
    network = getattr(importlib.import_module(module), function)(**arguments)
    if not isinstance(network, torch.nn.Module):
        raise TypeError(f"it returns {type(network).__name__}, not a torch.nn.Module")
    return TorchModule(network.eval())


def _named(output: Any) -> dict[str, Tensor]:
    if isinstance(output, Mapping):
        items = list(output.items())
    else:
        items = list(enumerate(output if isinstance(output, (list, tuple)) else [output]))
    return {str(name): value for name, value in items if isinstance(value, Tensor)}


class _Packer(pickle.Pickler):
    """Tensors travel in the .npy format, on which all versions of torch and NumPy agree."""

    def persistent_id(self, value: Any) -> bytes | None:
        if not isinstance(value, Tensor):
            return None
        value, file = value.cpu(), io.BytesIO()
        np.save(file, (value.float() if value.dtype == torch.bfloat16 else value).numpy())
        return file.getvalue()


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, content: bytes) -> Tensor:
        return torch.from_numpy(np.load(io.BytesIO(content)))


def send(connection: Connection, message: object) -> None:
    file = io.BytesIO()
    _Packer(file, protocol=4).dump(message)
    connection.send_bytes(file.getbuffer())


def receive(connection: Connection) -> Any:
    return _Unpacker(io.BytesIO(connection.recv_bytes())).load()


def serve(connection: Connection) -> None:
    """Answers each call with an error or a result, until the other end closes."""
    network = None
    while True:
        try:
            method, arguments = receive(connection)
        except EOFError:
            return
        try:
            if method == "build":
                network, result = build(*arguments), None
            else:
                result = getattr(network, method)(*arguments)
            send(connection, (None, result))
        except Exception as error:
            send(connection, (f"{type(error).__name__}: {error}", None))


if __name__ == "__main__":
    del sys.path[0]  # this folder, whose files would hide the teacher's modules of the same name
    serve(Connection(int(sys.argv[1])))
