"""`segfuse export-labels`: a run's labels in the layout of another tool."""

from pathlib import Path

from segfuse.config.loading import load_config
from segfuse.config.students import LABELS
from segfuse.data.folders import refuse_overlap
from segfuse.errors import SegfuseError, blamed_on
from segfuse.exporting.catalogue import LAYOUTS
from segfuse.exporting.writing import write_layout
from segfuse.labelling.origin import Origin
from segfuse.names import match_name
from segfuse.pipeline.run import SCENES, Run


def export_labels(config: Path, layout: str, output: Path) -> None:
    with blamed_on("--format"):
        chosen = LAYOUTS[match_name(layout, LAYOUTS, "format")]
    run = Run(load_config([config], {}))
    folder, way_out = run.output / LABELS, f"Make the labels first: segfuse run {config} labels"
    refuse_overlap([output], [*run.config.inputs, folder, run.output / SCENES, run.cache, run.work])
    if not folder.is_dir():
        raise SegfuseError(f"{folder} does not exist. {way_out}")
    frames = run.frames("target")
    if not Origin(run.outputs, LABELS).matches(run.classes, frames):
        raise SegfuseError(f"{folder} was not made for these classes and images. {way_out}")
    try:
        labels = run.fused_labels()
    except SegfuseError as error:
        raise SegfuseError(f"{error} {way_out}") from None
    write_layout(chosen(frames, labels, run.classes, output))
