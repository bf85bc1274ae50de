"""Telling the user how far the work is."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta

SECONDS_BETWEEN_REPORTS = 15

log = logging.getLogger(__name__)


def show_messages(prefix: str = "") -> None:
    handler = logging.StreamHandler()
    handler.addFilter(logging.Filter("segfuse"))  # Snakemake prints its own
    logging.basicConfig(format=prefix.replace("%", "%%") + "%(message)s", handlers=[handler])
    logging.getLogger("segfuse").setLevel(logging.INFO)


def with_progress[Item](
    items: Iterable[Item], total: int, unit: str, before: int = 0, status: Callable[[], str] = str
) -> Iterator[Item]:
    """Plain lines. `before` of the total were done earlier."""
    start = reported = time.monotonic()
    for done, item in enumerate(items, start=before + 1):
        yield item
        now = time.monotonic()
        if now - reported > SECONDS_BETWEEN_REPORTS:
            left = timedelta(seconds=round((now - start) * (total - done) / (done - before)))
            log.info(
                ", ".join(filter(None, [f"{done} of {total} {unit}", f"{left} left", status()]))
            )
            reported = now


def with_bar[Item](
    items: Iterable[Item], total: int, unit: str, before: int = 0, status: Callable[[], str] = str
) -> Iterator[Item]:
    """For work that has the terminal to itself. Without a terminal, it gives plain lines."""
    if not sys.stdout.isatty():
        yield from with_progress(items, total, unit, before, status)
        return
    from rich import progress

    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        unit,
        progress.TimeRemainingColumn(),
        "left {task.description}",
        transient=True,
        redirect_stderr=False,
        refresh_per_second=2,
        speed_estimate_period=600,
    ) as bar:
        task = bar.add_task("", total=total, completed=before)
        for item in items:
            yield item
            bar.update(task, advance=1, description=status())
