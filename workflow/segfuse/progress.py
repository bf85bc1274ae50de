"""Telling the user how far the work is."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import timedelta

from segfuse.parallel import thread_count

SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_FRAMES = 10, 0.3

log = logging.getLogger(__name__)


def show_messages(prefix: str = "") -> None:
    handler = logging.StreamHandler()
    handler.addFilter(logging.Filter("segfuse"))  # Snakemake prints its own
    logging.basicConfig(format=prefix.replace("%", "%%") + "%(message)s", handlers=[handler])
    logging.getLogger("segfuse").setLevel(logging.INFO)


def with_progress[Item](
    items: Iterable[Item], total: int, unit: str, before: int = 0, status: Callable[[], str] = str
) -> Iterator[Item]:
    """A bar in a terminal, and else plain lines. `before` of the total were done earlier."""
    # A job that leaves cores to others may also share the terminal with them.
    has_bar = sys.stdout.isatty() and thread_count() >= (os.process_cpu_count() or 1)
    pause = SECONDS_BETWEEN_FRAMES if has_bar else SECONDS_BETWEEN_LINES
    start, show = time.monotonic(), None
    shown = start
    with ExitStack() as stack:
        for done, item in enumerate(items, start=before + 1):
            yield item
            if (now := time.monotonic()) - shown > pause:
                rate = (done - before) / (now - start)
                speed = f"{rate:.{0 if rate >= 10 else 2}f} {unit.split()[0]}/s"
                left = f"{timedelta(seconds=round((total - done) / rate))} left"
                text = ", ".join(filter(None, [f"{done} of {total} {unit}", speed, left, status()]))
                if has_bar:
                    (show := show or _bar(stack))(done / total, text)
                else:
                    log.info(text)
                shown = now


def _bar(stack: ExitStack) -> Callable[[float, str], None]:
    from rich.progress import BarColumn, Progress, TextColumn

    columns = BarColumn(20), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, transient=True, redirect_stderr=False, auto_refresh=False)
    task = stack.enter_context(bar).add_task("", total=1)
    return lambda share, text: bar.update(task, completed=share, description=text, refresh=True)
