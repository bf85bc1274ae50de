"""The `segfuse` command. Each subcommand imports what it needs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from segfuse.errors import plain_errors
from segfuse.progress import show_messages
from segfuse.tuning import exit_quickly, reuse_freed_memory

app = typer.Typer(
    help="Fuse several segmentation networks into pseudo-labels and one compact student.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

CLASSES = Option(metavar="N|NAME", help="A number, 'cityscapes', or names with commas between.")
ClassesOption = Annotated[str, CLASSES]

ConfigArgument = Annotated[Path, Argument(help="A YAML file.")]
StudentArgument = Annotated[Path, Argument(help="A student's folder, such as results/student.")]


@app.command()
def init(
    paths: Annotated[
        list[Path] | None,
        Argument(help="Folders and files with images, predictions and networks.  [default: .]"),
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The config.")] = Path("segfuse.yaml"),
    classes: Annotated[str | None, CLASSES] = None,
) -> None:
    """Look at your folders, and write a commented config for them."""
    from segfuse.cli.init import write_config

    write_config(paths or [Path()], output, classes)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context, config: ConfigArgument) -> None:
    """Run the workflow. Targets (labels, student, report) and Snakemake's flags may follow."""
    from segfuse.cli.run import run_workflow

    run_workflow(config, context.args)


@app.command()
def check(config: ConfigArgument) -> None:
    """Check the config and data, try each teacher, and estimate time and disk."""
    from segfuse.cli.check import check_config

    check_config(config)


@app.command()
def download(config: ConfigArgument) -> None:
    """Fetch the weights that a run needs from the hub, for machines without internet."""
    from segfuse.cli.check import download_for

    download_for(config)


@app.command()
def fuse(
    context: typer.Context,
    folders: Annotated[list[Path], Argument(help="A folder of predictions for each teacher.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the labels.")],
    classes: ClassesOption,
    method: Annotated[str, Option(help="channel, weighted, pixel or mean.")] = "channel",
    policy: Annotated[
        str, Option(help="auto, certainty, agreement, oracle, random, a teacher or a file.")
    ] = "auto",
    images: Annotated[Path | None, Option(help="The images, for the judge.")] = None,
    truth: Annotated[Path | None, Option(help="Ground truth, for oracle.")] = None,
    kernel: Annotated[
        int | None, Option(help="The side of the window that settles conflicts.  [default: 13]")
    ] = None,
    fill: Annotated[bool | None, Option(help="Give unclaimed pixels a class.")] = None,
    outsiders: Annotated[bool | None, Option(help="Let any class win a contested pixel.")] = None,
    min_certainty: Annotated[
        float | None, Option(help="From 0 to 1: leave less certain pixels unlabelled.")
    ] = None,
    preset: Annotated[str | None, Option(help="released: as the paper's code fuses.")] = None,
    backbone: Annotated[str | None, Option(help="The judge's: a hub name or a folder.")] = None,
    seed: Annotated[int, Option(help="For the judge's sample, and for random.")] = 0,
    layout: Annotated[
        str | None, Option(help="classes_first or classes_last, where arrays leave it open.")
    ] = None,
    values: Annotated[
        str | None, Option(help="logits, probabilities, percent or bytes, likewise.")
    ] = None,
) -> None:
    """Fuse folders of predictions, without a workflow. A teacher is named after its folder."""
    from segfuse.cli.fuse import fuse_folders

    options = {key: value for key, value in context.params.items() if key != "images"}
    fuse_folders(folders, output, classes, images, truth, options)


@app.command()
def score(
    predictions: Annotated[Path, Argument(help="A folder of label maps.")],
    truth: Annotated[Path, Argument(help="A folder of ground truth.")],
    classes: ClassesOption,
    as_json: Annotated[bool, Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Print the IoU of each class and the mIoU, by the official Cityscapes rules."""
    from segfuse.cli.score import score_folder

    score_folder(predictions, truth, classes, as_json)


@app.command()
def predict(
    student: StudentArgument,
    images: Annotated[Path, Argument(help="A folder of images, or one image.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the labels.")],
    overlays: Annotated[
        bool, Option("--overlays", help="Also write the labels in colour over each image.")
    ] = False,
    label_ids: Annotated[
        bool, Option("--label-ids", help="Write labelIds, as the Cityscapes server takes them.")
    ] = False,
    tile: Annotated[
        str | None, Option(metavar="WxH", help="Run large images in tiles of this size.")
    ] = None,
    precision: Annotated[str | None, Option(help="auto, or full for float32.")] = None,
) -> None:
    """Label new images with a trained student."""
    from segfuse.cli.student import predict_images

    predict_images(student, images, output, overlays, label_ids, tile=tile, precision=precision)


@app.command()
def export(
    student: StudentArgument,
    output: Annotated[Path, Option("--output", "-o", help="The file, such as student.onnx.")],
) -> None:
    """Export a student to ONNX, and check the result against torch."""
    from segfuse.cli.student import export_student

    export_student(student, output)


@app.command()
def export_labels(
    config: ConfigArgument,
    layout: Annotated[str, Option("--format", help="mmseg, cityscapes or voc (for CVAT).")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the data set.")],
) -> None:
    """Export a run's labels in a layout that another tool reads."""
    from segfuse.cli.export_labels import export_labels

    export_labels(config, layout, output)


@app.command()
def cache(
    place: Annotated[Path, Argument(help="A cache, an output folder or a config.")] = Path(
        "results"
    ),
    prune: Annotated[bool, Option("--prune", help="Delete what no run uses.")] = False,
    forget: Annotated[
        list[Path] | None, Option(metavar="OUTPUT", help="A run that no longer needs its share.")
    ] = None,
) -> None:
    """Show what takes the space in a cache, by run and teacher."""
    from segfuse.cli.cache import manage_cache

    manage_cache(place, prune, forget or [])


def main() -> None:
    reuse_freed_memory()
    exit_quickly()
    show_messages()
    with plain_errors():
        app()
