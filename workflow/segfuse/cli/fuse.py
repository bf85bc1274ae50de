"""`segfuse fuse`: the workflow's policies and fusion, straight from folders and with no cache."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from os.path import abspath
from pathlib import Path

from segfuse.config.loading import parse_settings
from segfuse.config.sections import FusionSettings
from segfuse.data.classes import Classes, parse_classes
from segfuse.data.folders import refuse_overlap
from segfuse.data.images import Frame, find_frames
from segfuse.data.masks import MaskFolder, require_files
from segfuse.errors import SegfuseError, blamed_on
from segfuse.labelling.methods import METHODS
from segfuse.labelling.writing import label_name, write_labels
from segfuse.networks.hub import download_weights
from segfuse.policies import files as policy_files
from segfuse.policies.choice import Policy, choose_policy, named_policy
from segfuse.policies.evidence import Evidence
from segfuse.policies.merits import POLICY_NAMES
from segfuse.scoring.iou import PerClass
from segfuse.storage.outputs import Outputs
from segfuse.teachers.class_map import ClassMap
from segfuse.teachers.folder import FolderTeacher
from segfuse.teachers.softmax_files import ArrayForm
from segfuse.teachers.stand_ins import stand_in_frames
from segfuse.training.recipe import ProbeRecipe

log = logging.getLogger(__name__)


def fuse_folders(
    folders: Sequence[Path],
    output: Path,
    class_set: str,
    options: Mapping[str, object],
    form: Mapping[str, object],
    images: Path | None,
    truth: Path | None,
) -> None:
    with blamed_on("--classes"):
        classes = parse_classes(class_set)
    teachers = _teachers(folders, classes, parse_settings(ArrayForm, form))
    with blamed_on("--policy"):
        setting = policy_files.parse_policy(options["policy"], classes, teachers)
    settings = parse_settings(FusionSettings, {**options, "policy": setting})
    method, outputs = METHODS[settings.method], Outputs(output)

    refuse_overlap([output], [path for path in (*folders, images, truth) if path])
    frames = find_frames(images) if images else stand_in_frames(teachers.values())
    for teacher in teachers.values():
        teacher.require(frames, softmax=method.needs_softmax)
    outputs.refuse_foreign(label_name(frame, "") for frame in frames)

    policy: Policy = {}
    if method.needs_policy:
        named = named_policy(setting, len(teachers))
        if named and named.needs_probes and not images:
            raise SegfuseError(
                f"the policy '{setting}' trains a probe on the images, so give --images. "
                "Without them, give a teacher or a file as --policy, or use --method pixel."
            )
        policy_files.refuse_edited_policy(outputs, setting, classes, teachers)
        policy = choose_policy(setting, _evidence(classes, teachers, frames, settings.seed, truth))
        policy_files.write_policy(outputs, policy)
    else:
        outputs.withdraw(policy_files.FILE_NAME)
    write_labels(method(teachers, policy, settings.kernel), frames, classes, outputs, "")
    log.info("Labels: %s", output)


def _teachers(
    folders: Sequence[Path], classes: Classes, form: ArrayForm
) -> dict[str, FolderTeacher]:
    """Where a folder's name is not enough, as with `a/val` and `b/val`, the path is the name."""
    names = [Path(abspath(folder)).name for folder in folders]  # noqa: PTH100 (links keep their name)
    uses = Counter([*names, *POLICY_NAMES])
    teachers = {}
    for name, folder in zip(names, folders, strict=True):
        unique = name if uses[name] == 1 else f"{folder.parent}/{folder.name}"
        if unique in teachers:
            raise SegfuseError(f"{folder} is given twice. Give each teacher once.")
        teachers[unique] = FolderTeacher(folder, ClassMap(classes, classes, {}), form)
    return teachers


def _evidence(
    classes: Classes,
    teachers: Mapping[str, FolderTeacher],
    frames: Sequence[Frame],
    seed: int,
    truth: Path | None,
) -> Evidence:
    def certainty(name: str) -> PerClass:
        from segfuse.training.probe import probe

        log.info("Probing %s", name)
        recipe = ProbeRecipe(seed=seed)
        weights = download_weights(recipe.repository) if recipe.repository else None
        return probe(teachers[name], frames, classes, recipe, weights)

    @cache
    def masks() -> MaskFolder:
        if truth is None:
            raise SegfuseError("the policy 'oracle' needs ground truth. Give it as --truth.")
        folder = MaskFolder(truth, classes)
        require_files(frames, folder.files, truth)
        return folder

    return Evidence(classes, teachers, frames, seed, certainty, masks)
