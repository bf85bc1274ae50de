"""Networks that the user's own code builds, here or in another Python environment."""

import os
import subprocess
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from segfuse.errors import SegfuseError
from segfuse.inference import standalone
from segfuse.inference.model import Model
from segfuse.networks.procedure import Procedure
from segfuse.networks.weights import fit_exactly, read_tensors

type Recipe = tuple[str, str, str, dict[str, Any]]
"""The arguments of `standalone.build`."""


class RemoteModule:
    """A `TorchModule` in a process of another environment, which ends when this one does."""

    def __init__(self, environment: Path, recipe: Recipe):
        self.device = torch.device("cpu")
        self._environment = environment
        self._connection, theirs = Pipe()
        variables = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
        variables["PATH"] = f"{environment / 'bin'}{os.pathsep}{variables.get('PATH', '')}"
        command = [str(environment / "bin/python"), standalone.__file__, str(theirs.fileno())]
        with theirs:
            self._process = subprocess.Popen(command, env=variables, pass_fds=[theirs.fileno()])
        self._call("build", *recipe)

    def forward(self, images: Tensor, half: bool) -> dict[str, Tensor]:
        return dict(self._call("forward", images, half))

    def layout(self) -> dict[str, list[int]]:
        return dict(self._call("layout"))

    def load(self, state: dict[str, Tensor]) -> None:
        self._call("load", state)

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            standalone.send(self._connection, (method, arguments))
            error, result = standalone.receive(self._connection)
        except EOFError, ConnectionError:
            raise SegfuseError(
                f"the Python of {self._environment} stopped with the status "
                f"{self._process.wait()}. Check that it has torch and NumPy, and enough memory."
            ) from None
        if error:
            raise (torch.OutOfMemoryError if "out of memory" in error else RuntimeError)(error)
        return result


def load(
    recipe: Recipe, weights: Path | None, environment: Path | None, procedure: Procedure
) -> Model:
    os.chdir(recipe[0])  # so that a path in its code means the file that is part of its key
    try:
        module = RemoteModule(environment, recipe) if environment else standalone.build(*recipe)
    except Exception as error:  # the user's code may raise anything
        cause = error if environment else f"{type(error).__name__}: {error}"
        raise SegfuseError(f"the factory {recipe[1]}:{recipe[2]} failed. {cause}") from None
    if weights:
        module.load(fit_exactly(read_tensors(weights), module.layout(), weights))
    return Model(module.forward, procedure, module.device)
