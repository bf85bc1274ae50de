"""ONNX."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from segfuse.errors import SegfuseError, listed
from segfuse.networks.procedure import Procedure
from segfuse.parallel import thread_count
from segfuse.settings import existing_file
from segfuse.teachers.formats.fixed_shape import fit_shape

if TYPE_CHECKING:
    from segfuse.inference.model import Model

PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")
INPUT_TYPES = {"tensor(float)": "float32", "tensor(float16)": "float16"}


def files(path: Path) -> list[Path]:
    return [path, *(existing_file(path.parent / name) for name in _external(path))]


@cache
def _external(path: Path) -> list[str]:
    """The weights may lie in files beside the graph."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        graph = onnx.load(path, "protobuf", load_external_data=False).graph
    except DecodeError:
        raise SegfuseError(f"{path} is not a whole ONNX file. Replace it.") from None
    tensors = [*graph.initializer, *(each.t for node in graph.node for each in node.attribute)]
    entries = (entry for tensor in tensors for entry in tensor.external_data)
    return sorted({entry.value for entry in entries if entry.key == "location"})


def classes(path: Path) -> None:
    return None


def load(path: Path, given: Procedure) -> Model:
    import onnxruntime
    import torch

    from segfuse.inference.model import Model

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    # Spinning threads would hold the cores while torch enlarges the output.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [name for name in PROVIDERS if name in onnxruntime.get_available_providers()]
    try:
        session = onnxruntime.InferenceSession(path, options, providers)
    except Exception as error:  # its errors share no narrower base
        raise SegfuseError(f"onnxruntime cannot load {path}: {error}. Export it again.") from None
    inputs, names = session.get_inputs(), [output.name for output in session.get_outputs()]
    if len(inputs) != 1 or inputs[0].type not in INPUT_TYPES:
        found = listed(f"{each.name} {each.type}" for each in inputs)
        raise SegfuseError(f"{path} takes {found}. Export it for one batch of float images.")
    (image,) = inputs
    is_channels_last = len(image.shape) == 4 and image.shape[3] == 3 != image.shape[1]
    shape = [image.shape[axis] for axis in (0, 3, 1, 2)] if is_channels_last else image.shape

    def forward(images: torch.Tensor, half: bool) -> dict[str, torch.Tensor]:
        images = images.movedim(1, 3) if is_channels_last else images
        feed = {image.name: images.numpy().astype(INPUT_TYPES[image.type], order="C", copy=False)}
        return dict(zip(names, map(torch.from_numpy, session.run(None, feed)), strict=True))

    procedure, batch = fit_shape(shape, given, path)
    return Model(
        forward, procedure, torch.device("cpu"), fixed_batch=batch, has_half_precision=False
    )
