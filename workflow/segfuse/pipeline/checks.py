"""What can be found wrong before any job starts, without decoding an image."""

from segfuse.cache.groups import check_cache
from segfuse.config.schema import LABELS, STUDENT
from segfuse.data.folders import refuse_overlap
from segfuse.errors import SegfuseError
from segfuse.labelling.writing import label_name
from segfuse.needs import Need
from segfuse.pipeline.run import CACHE_INDEX, STUDENT_FILE, Run
from segfuse.policies.choice import refuse_lacking
from segfuse.policies.files import CANDIDATES, refuse_edited_policy
from segfuse.report import diagnostics, scores


def check_run(run: Run) -> None:
    """Missing images, masks and predictions come to light when the jobs get their keys."""
    config, outputs = run.config, run.outputs
    if {"{", "}"} & set(str(run.output)):
        raise SegfuseError(
            f"output: Snakemake would take the braces in {run.output} for a wildcard. "
            "Choose a path without them."
        )
    refuse_overlap([run.output / LABELS, run.output / STUDENT, run.cache], config.inputs)
    check_cache(run.cache)

    has_class = {name: run.class_map(name).has_class for name in config.teachers}
    for fusion in (config.fusion, *config.compare.values()):
        if Need.POLICY in config.needs_of(fusion):
            refuse_lacking(fusion.policy, run.classes, has_class)
    if Need.POLICY in config.needs_of(config.fusion):
        refuse_edited_policy(outputs, config.fusion.policy, run.classes, config.teachers)
    if not config.target.scenes:
        frames = run.frames("target")
        outputs.refuse_foreign(label_name(frame, LABELS) for frame in frames)
        if config.probe and Need.CERTAINTY in config.needs:
            config.probe.split(frames)
    if not any(split.scenes for split in config.splits.values()):
        for split in run.scored_splits(STUDENT):
            run.scored_frames(split)

    for name in (CACHE_INDEX, CANDIDATES, diagnostics.BY_IMAGE, diagnostics.BY_CLASS):
        outputs.refuse_edited(name)
    if config.student:
        outputs.refuse_edited(STUDENT_FILE)
    if run.scored_names():
        outputs.refuse_edited(scores.FILE_NAME)
