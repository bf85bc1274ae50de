"""A student as an ONNX file that takes any number of images of any size."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from google.protobuf.message import DecodeError
from torch import nn
from torch.export import Dim

from segfuse.deploying.student import Student
from segfuse.errors import SegfuseError
from segfuse.storage.atomic import write_atomically

PRODUCER = "segfuse"
TRACED, CHECKED = (2, 3, 160, 224), [(1, 3, 360, 480), (3, 3, 97, 75)]
TOLERANCE = 0.01  # of the largest logit: a deep network amplifies float32's rounding


def export(student: Student, file: Path) -> float:
    """Writes only what ONNX Runtime has shown to equal torch. Returns the largest difference."""
    if file.exists() and not _is_ours(file):
        raise SegfuseError(
            f"{file} is not an export from segfuse. Move it, or choose another name."
        )
    content = _convert(student.cpu()).SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    worst = 0.0
    for shape in CHECKED:
        images = torch.rand(shape, generator=torch.Generator().manual_seed(0))
        with torch.no_grad():
            expected = student(images).numpy()
        (found,) = session.run(None, {"images": images.numpy()})
        difference = float(np.abs(found - expected).max())
        if not difference <= TOLERANCE * np.abs(expected).max():
            raise SegfuseError(
                f"the export's logits differ from torch's by {difference:.3g}, so it was not "
                "written. Try the versions of torch and onnxruntime in envs/constraints.txt."
            )
        worst = max(worst, difference)
    write_atomically(file, content)
    return worst


def _convert(student: Student) -> onnx.ModelProto:
    # What makes the network faster to run makes it slower to trace.
    student.to(memory_format=torch.contiguous_format)
    for layer in student.modules():
        if isinstance(layer, nn.ReLU | nn.ReLU6):
            layer.inplace = False
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            student,
            (torch.rand(TRACED),),
            input_names=["images"],
            output_names=["logits"],
            dynamic_shapes=[{0: Dim.DYNAMIC, 2: Dim.DYNAMIC, 3: Dim.DYNAMIC}],
            verbose=False,
        )
    assert program
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    model.producer_name = PRODUCER
    model.metadata_props.add(key="classes", value=json.dumps(student.classes))
    return model


def _is_ours(file: Path) -> bool:
    try:
        return onnx.load_from_string(file.read_bytes()).producer_name == PRODUCER
    except DecodeError:
        return False
