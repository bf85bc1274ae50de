"""What a run must not do, found before any job starts."""

from collections.abc import Iterator, Sequence

from segfuse.cache.groups import check_cache
from segfuse.config.students import LABELS
from segfuse.data.images import Frame
from segfuse.errors import SegfuseError, blamed_on, listed
from segfuse.labelling.origin import Origin
from segfuse.labelling.writing import label_name
from segfuse.needs import Need
from segfuse.pipeline.run import CACHE_INDEX, Run
from segfuse.policies.choice import refuse_lacking
from segfuse.policies.files import CANDIDATES, refuse_edited_policy
from segfuse.report import diagnostics, scores, seeds, students, synthia
from segfuse.report.page import contents as page

FEW_REMOVED, FEW_REMOVED_SHARE = 10, 0.05  # beyond both, removed images need confirming


def check_run(run: Run) -> None:
    config, outputs = run.config, run.outputs
    check_cache(run.cache)

    has_class = {name: run.class_map(name).has_class for name in config.teachers}
    for fusion in config.fusions:
        if Need.POLICY in config.needs_of(fusion):
            refuse_lacking(fusion.policy, run.classes, has_class)
    frames = [] if config.target.scenes else run.frames("target")  # scenes are drawn later
    for each in run.rounds():
        _check_round(each, frames)
    if frames:
        _refuse_mass_removal(run, frames)
        for name, student in config.all_students.items():
            with blamed_on(name):
                student.hold_back(frames)
        if config.probe and Need.CERTAINTY in config.needs:
            config.probe.split(frames)
    if not any(split.scenes for split in config.splits.values()):
        for split in {split for name in run.scored_names() for split in run.scored_splits(name)}:
            run.scored_frames(split)

    for name in _tables(run):
        outputs.refuse_edited(name)


def _tables(run: Run) -> Iterator[str]:
    """Those that this run may write."""
    config = run.config
    yield from (CACHE_INDEX, CANDIDATES, diagnostics.BY_IMAGE, diagnostics.BY_CLASS, page.FILE_NAME)
    if run.scored_names():
        yield scores.FILE_NAME
        yield from [synthia.FILE_NAME] if synthia.subsets(run.classes) else []
    if len(config.trainees) > len(config.all_students):
        yield seeds.FILE_NAME
    if config.trainees:
        yield students.FILE_NAME


def _refuse_mass_removal(run: Run, frames: Sequence[Frame]) -> None:
    written = run.outputs.written_in(LABELS)
    orphans = written.difference(label_name(frame, LABELS) for frame in frames)
    if len(orphans) <= max(FEW_REMOVED, FEW_REMOVED_SHARE * len(written)):
        return
    gone = sorted(n for n in orphans if (run.output / n).exists() and not run.outputs.is_edited(n))
    if len(gone) > FEW_REMOVED and len(gone) != run.config.removed_images:
        raise SegfuseError(
            f"{len(gone)} of {len(written)} images have vanished from {run.config.target.images}, "
            f"so this run would delete {listed(gone, 3)}. Is a disk only half mounted? If you "
            f"removed them, confirm it with `removed_images: {len(gone)}` in the config."
        )


def _check_round(run: Run, frames: Sequence[Frame]) -> None:
    config, outputs = run.config, run.outputs
    if Need.POLICY in config.needs_of(config.fusion):
        refuse_edited_policy(outputs, config.fusion.policy, run.classes, config.teachers)
    for folder in run.label_folders:
        outputs.refuse_foreign(label_name(frame, folder) for frame in frames)
        Origin(outputs, folder).refuse_moved_classes(run.classes)
    for name in config.trainees:
        outputs.refuse_edited(run.student_file(name))
