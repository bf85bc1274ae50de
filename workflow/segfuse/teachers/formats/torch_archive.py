"""TorchScript and `torch.export`. Both are zip files, and their members tell them apart."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile, ZipFile

from segfuse.errors import SegfuseError
from segfuse.networks.procedure import Procedure
from segfuse.teachers.formats.fixed_shape import fit_shape

if TYPE_CHECKING:
    from torch.fx import Node

    from segfuse.inference.model import Model


def files(path: Path) -> list[Path]:
    _is_torchscript(path)
    return [path]


def classes(path: Path) -> None:
    return None


def _is_torchscript(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            members = {name.rpartition("/")[2] for name in archive.namelist()}
    except BadZipFile, NotImplementedError, ValueError:
        members = set()
    if members.isdisjoint(["constants.pkl", "archive_format"]):
        raise SegfuseError(
            f"{path} is not a whole file from torch.jit.save or torch.export.save. "
            "For one from torch.save, use `checkpoint:` or `factory:`."
        )
    if any(name.startswith("opaque_obj") for name in members):
        raise SegfuseError(f"{path} holds pickled Python objects. Export it without them.")
    return "constants.pkl" in members


def load(path: Path, given: Procedure) -> Model:
    import torch
    from torch.export.passes import move_to_device_pass

    from segfuse.inference.model import Model
    from segfuse.inference.standalone import TorchModule
    from segfuse.networks.device import best_device

    is_torchscript = _is_torchscript(path)
    os.environ["TORCH_FORCE_WEIGHTS_ONLY_LOAD"] = "1"  # torch.export.load would unpickle anything
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            if is_torchscript:
                from torch.jit._serialization import load  # torch 2.16 has no public loader

                module = load(file, best_device()).eval()
                return Model(TorchModule(module).forward, given.over(Procedure()))
            program = move_to_device_pass(torch.export.load(file), best_device())
    except Exception as error:  # a damaged archive can raise anything
        raise SegfuseError(f"torch cannot load {path}: {error}. Export it again.") from None

    nodes, inputs = {node.name: node for node in program.graph.nodes}, program.graph_signature
    if len(inputs.user_inputs) != 1:
        raise SegfuseError(f"{path} takes several inputs. Export it for one batch of images.")
    if inputs.buffers_to_mutate or any(map(_is_training, program.graph.nodes)):
        raise SegfuseError(f"{path} was exported in training mode. Call .eval(), and export it.")
    procedure, batch = fit_shape(nodes[inputs.user_inputs[0]].meta["val"].shape, given, path)
    return Model(TorchModule(program.module()).forward, procedure, fixed_batch=batch)


def _is_training(node: Node) -> bool:
    """Batch norm and dropout keep the mode that they were exported in."""
    schema = getattr(node.target, "_schema", None)
    names = [argument.name for argument in schema.arguments] if schema else []
    arguments = dict(zip(names, node.args, strict=False)) | dict(node.kwargs)
    tracks_statistics = arguments.get("running_mean", True) is not None
    return tracks_statistics and bool(arguments.get("training") or arguments.get("train"))
