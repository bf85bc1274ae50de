"""Working through images on several threads."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def thread_count() -> int:
    # Snakemake tells a job its share of the cores through this variable, and torch obeys it too.
    return int(os.environ.get("OMP_NUM_THREADS") or os.process_cpu_count() or 1)


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `map`, but working a few items ahead. Memory does not grow with their number."""
    threads = thread_count()
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, items, buffersize=2 * threads)
