"""Bringing a layout's files up to date, around those that the user has edited."""

import logging
from collections import defaultdict
from itertools import chain
from pathlib import Path

from segfuse.errors import SegfuseError, listed
from segfuse.exporting.layout import File, Layout
from segfuse.parallel import parallel_map
from segfuse.progress import with_progress
from segfuse.storage.atomic import sweeping
from segfuse.storage.hashing import digest
from segfuse.storage.links import LinkingOutputs

VERSION = 1

log = logging.getLogger(__name__)


def write_layout(layout: Layout) -> None:
    outputs = LinkingOutputs(layout.root)
    files, summaries = _files_of_frames(layout), layout.summaries()
    names = [file.name for file in files + summaries]
    outputs.refuse_foreign(names)

    def write(file: File) -> str:
        key = digest(VERSION, file.made_from())
        if outputs.is_current(file.name, key):
            return "current"
        if outputs.is_edited(file.name):
            return "edited"
        if isinstance(content := file.content(), Path):
            outputs.link(file.name, content, key)
        else:
            outputs.write(file.name, content, key)
        return "written"

    by_outcome = defaultdict(list)
    with sweeping(layout.root):
        outcomes = chain(parallel_map(write, files), map(write, summaries))
        for name, outcome in zip(names, with_progress(outcomes, len(names), "files"), strict=True):
            by_outcome[outcome].append(name)
    for folder in {file.name.partition("/")[0] for file in files}:
        outputs.withdraw_others(folder, names)
    written, current = len(by_outcome["written"]), len(by_outcome["current"])
    log.info("%d files written to %s, %d up to date", written, layout.root, current)
    if edited := by_outcome["edited"]:
        log.warning("Kept your edits to %s. Delete a file to renew it.", listed(edited))


def _files_of_frames(layout: Layout) -> list[File]:
    files: list[File] = []
    owners: dict[str, Path | str] = {}
    for frame in layout.frames:
        for file in layout.files_of(frame):
            if file.name in owners:
                raise SegfuseError(
                    f"{owners[file.name]} and {frame.path} would both be {file.name}. Rename one."
                )
            owners[file.name] = frame.file
            files.append(file)
    return files
