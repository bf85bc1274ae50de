"""What can be found wrong before any job starts, without decoding an image."""

from collections.abc import Sequence

from segfuse.cache.groups import check_cache
from segfuse.config.students import LABELS, ROUNDS, STUDENT
from segfuse.data.folders import refuse_overlap
from segfuse.data.images import Frame
from segfuse.errors import SegfuseError, blamed_on
from segfuse.labelling.writing import label_name
from segfuse.needs import Need
from segfuse.pipeline.run import CACHE_INDEX, Run
from segfuse.policies.choice import refuse_lacking
from segfuse.policies.files import CANDIDATES, refuse_edited_policy
from segfuse.report import diagnostics, scores, seeds, students, synthia


def check_run(run: Run) -> None:
    """Missing images, masks and predictions come to light when the jobs get their keys."""
    config, outputs = run.config, run.outputs
    if {"{", "}"} & set(str(run.output)):
        raise SegfuseError(
            f"output: Snakemake would take the braces in {run.output} for a wildcard. "
            "Choose a path without them."
        )
    folders = [LABELS, STUDENT, *(student.folder for student in config.trainees.values())]
    folders += [ROUNDS] if config.rounds > 1 else []
    refuse_overlap([*(run.output / folder for folder in folders), run.cache], config.inputs)
    check_cache(run.cache)

    has_class = {name: run.class_map(name).has_class for name in config.teachers}
    for fusion in config.fusions:
        if Need.POLICY in config.needs_of(fusion):
            refuse_lacking(fusion.policy, run.classes, has_class)
    frames = [] if config.target.scenes else run.frames("target")  # scenes are drawn later
    for each in (run, *(Run(run.given, number) for number in range(1, config.rounds))):
        _check_round(each, frames)
    if frames:
        for name, student in config.all_students.items():
            with blamed_on(name):
                student.hold_back(frames)
        if config.probe and Need.CERTAINTY in config.needs:
            config.probe.split(frames)
    if not any(split.scenes for split in config.splits.values()):
        for split in {split for name in run.scored_names() for split in run.scored_splits(name)}:
            run.scored_frames(split)

    for name in (CACHE_INDEX, CANDIDATES, diagnostics.BY_IMAGE, diagnostics.BY_CLASS):
        outputs.refuse_edited(name)
    if run.scored_names():
        outputs.refuse_edited(scores.FILE_NAME)
    if len(config.trainees) > len(config.all_students):  # several seeds
        outputs.refuse_edited(seeds.FILE_NAME)
    if run.scored_names() and synthia.subsets(run.classes):
        outputs.refuse_edited(synthia.FILE_NAME)
    if config.trainees:
        outputs.refuse_edited(students.FILE_NAME)


def _check_round(run: Run, frames: Sequence[Frame]) -> None:
    config, outputs = run.config, run.outputs
    if Need.POLICY in config.needs_of(config.fusion):
        refuse_edited_policy(outputs, config.fusion.policy, run.classes, config.teachers)
    folders = [each for each in config.label_folders.values() if not each.startswith(ROUNDS)]
    outputs.refuse_foreign(label_name(f, folder) for folder in folders for f in frames)
    for name in config.trainees:
        outputs.refuse_edited(run.student_file(name))
