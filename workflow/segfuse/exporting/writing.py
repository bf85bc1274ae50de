"""Bringing a layout's files up to date, around those that the user has edited."""

import logging
from itertools import chain
from pathlib import Path

from segfuse.errors import SegfuseError
from segfuse.exporting.layout import File, Layout
from segfuse.labelling.origin import Origin
from segfuse.parallel import parallel_map
from segfuse.progress import with_progress
from segfuse.storage.atomic import sweeping
from segfuse.storage.hashing import digest
from segfuse.storage.links import LinkingOutputs
from segfuse.storage.outputs import State, count_states

VERSION = 1

log = logging.getLogger(__name__)


def write_layout(layout: Layout) -> None:
    outputs = LinkingOutputs(layout.root)
    files, summaries = _files_of_frames(layout), layout.summaries()
    names = [file.name for file in files + summaries]
    outputs.refuse_foreign(names)

    def renew(file: File) -> tuple[str, State]:
        return file.name, outputs.renew(file.name, digest(VERSION, file.made_from()), file.content)

    with Origin(outputs, "").becoming(layout.classes, layout.frames), sweeping(layout.root):
        states = chain(parallel_map(renew, files), map(renew, summaries))
        written, current = count_states(with_progress(states, len(names), "files"))
    for folder in {file.name.partition("/")[0] for file in files}:
        outputs.withdraw_others(folder, names)
    log.info("%d files written to %s, %d up to date", written, layout.root, current)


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
