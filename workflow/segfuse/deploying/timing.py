"""Measuring what a student costs."""

import time
from pathlib import Path
from statistics import median

import torch

from segfuse.deploying.cost import Cost
from segfuse.deploying.student import load_student
from segfuse.networks.device import use_exact_float32
from segfuse.parallel import thread_count

MOST_RUNS, FEWEST_RUNS, SECONDS = 500, 3, 2


@torch.inference_mode()
def measure_cost(checkpoint: Path, shape: tuple[int, int]) -> Cost:
    """From one image on the device to its logits, in float32."""
    use_exact_float32()
    student = load_student(checkpoint)
    image = torch.rand(1, 3, *shape, device=student.mean.device)

    def seconds() -> float:
        start = time.perf_counter()
        student(image)[0, 0, 0, 0].item()  # which waits for a GPU
        return time.perf_counter() - start

    seconds()
    times: list[float] = []
    while len(times) < FEWEST_RUNS or (len(times) < MOST_RUNS and sum(times) < SECONDS):
        times.append(seconds())
    device = torch.cuda.get_device_name() if image.is_cuda else f"CPU, {thread_count()} threads"
    parameters = sum(each.numel() for each in student.parameters())
    return Cost(parameters, 1000 * median(times), f"{shape[1]}x{shape[0]}", device)
