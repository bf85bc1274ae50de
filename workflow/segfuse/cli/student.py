"""`segfuse predict` and `segfuse export`: what to do with a trained student."""

import logging
from importlib.util import find_spec
from pathlib import Path

from segfuse.data import cityscapes
from segfuse.data.folders import refuse_overlap
from segfuse.data.images import Frame, find_frames
from segfuse.deploying.labelling import Labeller
from segfuse.errors import SegfuseError, blamed_on
from segfuse.networks.card import find_checkpoint
from segfuse.settings import parse_settings
from segfuse.storage.outputs import Outputs
from segfuse.teachers.class_map import ClassMap
from segfuse.teachers.kinds.checkpoint import CheckpointSettings
from segfuse.teachers.network import NetworkTeacher

log = logging.getLogger(__name__)


def predict_images(
    student: Path, images: Path, output: Path, overlays: bool, label_ids: bool, **procedure: object
) -> None:
    given = {key: value for key, value in procedure.items() if value is not None}
    network = parse_settings(CheckpointSettings, given | {"checkpoint": find_checkpoint(student)})
    classes = network.own_classes
    assert classes
    with blamed_on("--label-ids"):
        table = cityscapes.label_ids(classes) if label_ids else None
    refuse_overlap([output], [images])
    frames = [Frame(images.stem, images)] if images.is_file() else find_frames(images)
    teacher = NetworkTeacher(network, ClassMap(classes, classes, {}), frames)
    Labeller(teacher, classes, Outputs(output), overlays, table).label(frames)
    log.info("Labels: %s", output)


def export_student(student: Path, output: Path) -> None:
    checkpoint = find_checkpoint(student)
    if not all(map(find_spec, ["onnx", "onnxruntime", "onnxscript"])):
        raise SegfuseError("the export needs an extra. Install it: pip install 'segfuse[onnx]'")
    from segfuse.deploying.onnx_file import export
    from segfuse.deploying.student import load_student

    difference = export(load_student(checkpoint), output)
    log.info("Wrote %s. Its logits are within %.1e of torch's.", output, difference)
