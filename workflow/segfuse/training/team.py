"""Several processes that train one network, each on a device of its own."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

from segfuse.errors import SegfuseError, plain_errors
from segfuse.parallel import thread_count
from segfuse.progress import show_messages
from segfuse.tuning import reuse_freed_memory

LONGEST_WAIT = timedelta(hours=2)  # the others wait while the leader scores and saves


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def leaders[Value](self, find: Callable[[], Value]) -> Value | None:
        """What the leader finds, for all."""
        box = [find() if self.leads else None]
        if self.size > 1:
            with _in_touch():
                distributed.broadcast_object_list(box)
        return box[0]

    def gather[Value](self, own: Value) -> list[Value]:
        """Everyone's, for all."""
        values = [own] * self.size
        if self.size > 1:
            with _in_touch():
                distributed.all_gather_object(values, own)
        return values

    def follow(self, tensors: Sequence[Tensor]) -> None:
        """Replace each with the leader's."""
        if self.size > 1:
            with _in_touch():
                for tensor in tensors:
                    distributed.broadcast(tensor, 0)

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each with its sum over the team."""
        if self.size > 1:
            joined = torch.cat([tensor.flatten() for tensor in tensors])
            with _in_touch():
                distributed.all_reduce(joined)
            for tensor, total in zip(
                tensors, joined.split([t.numel() for t in tensors]), strict=True
            ):
                tensor.copy_(total.view(tensor.shape))


@contextmanager
def _in_touch() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise SegfuseError(f"lost touch with another process: {error}") from None


def run_as_team(work: Callable[[Team], None], size: int) -> None:
    """More than one process are started and watched by the launcher of `torchrun`."""
    if size == 1:
        return work(Team())
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher.api import LaunchConfig, elastic_launch

    if 0 < (gpus := torch.cuda.device_count()) < size:
        raise SegfuseError(f"there are {gpus} GPUs for {size} processes. Lower `devices:`.")
    logging.getLogger("torch.distributed.elastic").setLevel(logging.CRITICAL)
    config = LaunchConfig(
        min_nodes=1,
        max_nodes=1,
        nproc_per_node=size,
        run_id="segfuse",
        rdzv_backend="c10d",
        rdzv_endpoint="localhost:0",
        local_addr="localhost",
        max_restarts=0,
    )
    try:
        elastic_launch(config, _join)(work, max(1, thread_count() // size))
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        raise SegfuseError(
            f"training process {rank} has ended with the code {failure.exitcode}. See above for "
            "the cause. The same command resumes."
        ) from None


def _join(work: Callable[[Team], None], threads: int) -> None:
    team = Team(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
    os.environ["OMP_NUM_THREADS"] = str(threads)
    torch.set_num_threads(threads)
    reuse_freed_memory()
    if team.leads:
        show_messages()
    if torch.cuda.is_available():
        torch.cuda.set_device(team.rank)
    backend = "nccl" if torch.cuda.is_available() else "gloo"
    distributed.init_process_group(backend, timeout=LONGEST_WAIT)
    with plain_errors():
        work(team)
    distributed.destroy_process_group()
