"""Time a teacher from image files to stored labels and softmax maps, through the workflow.

    python benchmarks/inference.py STUDENT IMAGES

STUDENT is the `student` folder of a run, and IMAGES a folder of images like those it learnt from.
The baseline is a plain loop over the same network in float32, which saves a PNG and an `.npz`.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from interfaces import SEGFUSE, seconds
from PIL import Image

from segfuse.networks.card import FILE_NAME, read_card
from segfuse.networks.segmenter import Segmenter


@torch.inference_mode()
def plain_loop(checkpoint: Path, folder: Path) -> None:
    segmenter = Segmenter(read_card(checkpoint)).eval()
    segmenter.load(checkpoint)
    (folder / "plain").mkdir()
    for path in (folder / "images").iterdir():
        softmax = segmenter(torch.tensor(np.array(Image.open(path)))[None])[0].softmax(0).cpu()
        Image.fromarray(softmax.argmax(0).byte().numpy()).save(folder / "plain" / path.name)
        np.savez_compressed(folder / "plain" / path.stem, (255 * softmax).round().byte().numpy())


def workflow(checkpoint: Path, folder: Path, precision: str) -> None:
    config = {
        "output": precision,
        "classes": read_card(checkpoint).classes,
        "target": {"images": "images"},
        "teachers": {"it": {"checkpoint": str(checkpoint), "precision": precision}},
        "student": None,
    }
    (folder / "config.json").write_text(json.dumps(config))
    subprocess.run([SEGFUSE, "run", "config.json"], cwd=folder, check=True, capture_output=True)


def compare(checkpoint: Path, images: list[Path], size: tuple[int, int], folder: Path) -> None:
    (folder / "images").mkdir()
    for index, path in enumerate(images):
        Image.open(path).convert("RGB").resize(size).save(folder / f"images/{index}.png")
    baseline = seconds(plain_loop, checkpoint, folder)
    for precision in ("auto", "full"):
        ours = seconds(workflow, checkpoint, folder, precision)
        same = [
            np.mean(
                np.equal(Image.open(path), Image.open(folder / precision / "labels" / path.name))
            )
            for path in (folder / "plain").glob("*.png")
        ]
        print(
            f"| {len(images)} of {size[0]}x{size[1]} | `{precision}` | {ours:.1f} | {baseline:.1f} "
            f"| {baseline / ours:.2f}x | {np.mean(same):.2%} | {min(same):.2%} |"
        )


def main(student: Path, source: Path) -> None:
    images = sorted(path for path in source.rglob("*.*") if path.is_file())
    print("| Images | Precision | segfuse (s) | Baseline (s) | Ratio | Same labels | At worst |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for count, size in [(150, (480, 360)), (24, (2048, 1024))]:
        with TemporaryDirectory() as folder:
            compare(student.resolve() / FILE_NAME, images[:count], size, Path(folder))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
