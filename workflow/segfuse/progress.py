"""Telling the user how far the work is."""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta

SECONDS_BETWEEN_REPORTS = 15

log = logging.getLogger(__name__)


def show_messages(prefix: str = "") -> None:
    logging.basicConfig(format=prefix.replace("%", "%%") + "%(message)s")
    logging.getLogger("segfuse").setLevel(logging.INFO)


def with_progress[Item](items: Iterable[Item], total: int, unit: str) -> Iterator[Item]:
    start = reported = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        now = time.monotonic()
        if now - reported > SECONDS_BETWEEN_REPORTS:
            left = timedelta(seconds=round((now - start) * (total - done) / done))
            log.info("%d of %d %s, %s left", done, total, unit, left)
            reported = now
