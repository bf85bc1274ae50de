"""What only a GPU can show: how busy segfuse keeps it, and what `torch.compile` would gain.

python benchmarks/speed/gpu.py DATA
"""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import torch

from pictures import CLASSES, lay_out, trained
from segfuse.cache.store import CachedPredictions
from segfuse.data.images import find_frames
from segfuse.networks.segmenter import load_segmenter
from segfuse.teachers.class_map import ClassMap
from segfuse.teachers.kinds.checkpoint import CheckpointSettings
from segfuse.teachers.network import NetworkTeacher
from segfuse.training.step import mixed_precision
from timing import median_seconds

IMAGES, SIZE, STEPS, CROP = 600, (2048, 1024), 500, 512
WANTED = 90


@contextmanager
def watching(title):
    """The first and the last tenth are left out, for loading and saving."""
    query = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    gpu = f"--id=GPU-{torch.cuda.get_device_properties(0).uuid}"
    with subprocess.Popen([*query, gpu, "--loop-ms=200"], stdout=subprocess.PIPE) as monitor:
        try:
            yield
        finally:
            monitor.terminate()
        samples = list(map(int, monitor.stdout))
    busy = fmean(samples[len(samples) // 10 : -len(samples) // 10])
    print(
        f"{title}: the GPU is {busy:.0f}% busy" + ("" if busy >= WANTED else f", under {WANTED}%")
    )


def gain_of_compiling(checkpoint, is_training):
    segmenter = load_segmenter(checkpoint).train(is_training)
    images = torch.randint(256, (8, CROP, CROP, 3), dtype=torch.uint8, device=segmenter.device)

    def step(network):
        with torch.set_grad_enabled(is_training), mixed_precision(segmenter.device):
            loss = network(images).logsumexp(1).mean()
        if is_training:
            loss.backward()
        loss.item()  # which waits for the GPU

    plain, compiled = (median_seconds(step, it) for it in (segmenter, torch.compile(segmenter)))
    return plain / compiled


def main(data, folder):
    lay_out(data, folder, IMAGES, SIZE)
    with watching("Training"):
        checkpoint = trained(folder, steps=STEPS, crop=CROP)
    frames, network = find_frames(folder / "images"), CheckpointSettings(checkpoint=checkpoint)
    teacher = NetworkTeacher(network, ClassMap(CLASSES, CLASSES, {}), frames)
    with watching("Inference"):
        CachedPredictions(folder / "cache", teacher, softmax_scale=1).fill(frames)
    for title, is_training in {"training": True, "inference": False}.items():
        print(f"torch.compile in {title}: {gain_of_compiling(checkpoint, is_training):.2f}x")


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("torch finds no GPU.")
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
