"""`segfuse fuse`: the workflow's policies and fusion, straight from folders of predictions."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from os.path import abspath
from pathlib import Path

from segfuse.cache.groups import create_group
from segfuse.config.fusion import FusionSettings
from segfuse.data.classes import Classes, parse_classes
from segfuse.data.folders import refuse_overlap
from segfuse.data.images import Frame, find_frames
from segfuse.data.masks import MaskFolder, require_files
from segfuse.errors import SegfuseError, blamed_on
from segfuse.judging.features import Features
from segfuse.judging.hearing import Exhibit, Hearing
from segfuse.judging.settings import JudgeSettings
from segfuse.labelling.methods import METHODS
from segfuse.labelling.origin import Origin
from segfuse.labelling.writing import label_name, write_labels
from segfuse.needs import Need
from segfuse.networks.hub import download_model
from segfuse.policies import files as policy_files
from segfuse.policies.choice import POLICIES, Choice, choose_policy
from segfuse.policies.evidence import Evidence
from segfuse.settings import Settings, parse_settings
from segfuse.storage.outputs import WORK, Outputs
from segfuse.teachers.class_map import ClassMap
from segfuse.teachers.folder import FolderTeacher
from segfuse.teachers.softmax_files import ArrayForm
from segfuse.teachers.stand_ins import stand_in_frames

log = logging.getLogger(__name__)


def fuse_folders(
    folders: Sequence[Path],
    output: Path,
    class_set: str,
    images: Path | None,
    truth: Path | None,
    options: Mapping[str, object],
) -> None:
    """`options` holds keys of the config's sections, with `None` for those that are not given."""

    def read[Section: Settings](section: type[Section], **parsed: object) -> Section:
        given = {key: options.get(key) for key in section.model_fields} | parsed
        return parse_settings(section, {k: v for k, v in given.items() if v is not None})

    with blamed_on("--classes"):
        classes = parse_classes(class_set)
    teachers, judge = _teachers(folders, classes, read(ArrayForm)), read(JudgeSettings)
    with blamed_on("--policy"):
        setting = policy_files.parse_policy(options["policy"], classes, teachers)
    settings, outputs = read(FusionSettings, policy=setting), Outputs(output)
    needs = settings.needs(len(teachers))

    refuse_overlap([output], [path for path in (*folders, images, truth) if path])
    frames = find_frames(images) if images else stand_in_frames(teachers.values())
    for teacher in teachers.values():
        teacher.require(frames, softmax=Need.SOFTMAX in needs)
    masks = _masks(truth, classes, frames) if Need.TRUTH in needs else None
    outputs.refuse_foreign(label_name(frame, "") for frame in frames)
    Origin(outputs, "").refuse_moved_classes(classes)
    if Need.POLICY in needs:
        policy_files.refuse_edited_policy(outputs, setting, classes, teachers)
        outputs.refuse_edited(policy_files.CANDIDATES)
        if setting == "certainty" and Need.VERDICT in needs and not images:
            raise SegfuseError(
                "the policy 'certainty' trains probes on the images. Give --images, or use 'auto'."
            )

    verdict, features, choice = None, None, Choice({})
    if Need.VERDICT in needs:
        sample = judge.sample(frames, settings.seed)
        if images:
            features = _describe(frames if Need.FEATURES in needs else sample, judge, output)
        else:
            log.info("Comparing the teachers with each other. With --images, the choice is better.")
        verdict = Hearing([Exhibit(sample, teachers)], features, settings.seed).decide()
    if Need.POLICY in needs:
        evidence = Evidence(classes, teachers, frames, settings.seed, verdict, truth=masks)
        policy_files.write_choice(outputs, choice := choose_policy(setting, evidence))
    else:
        policy_files.withdraw_choice(outputs)
    fusion = METHODS[settings.method](teachers, settings, choice.policy, verdict, features)
    write_labels(fusion, frames, classes, outputs, "")
    log.info("Labels: %s", output)


def _teachers(
    folders: Sequence[Path], classes: Classes, form: ArrayForm
) -> dict[str, FolderTeacher]:
    """Where a folder's name is not enough, as with `a/val` and `b/val`, the path is the name."""
    names = [Path(abspath(folder)).name for folder in folders]  # noqa: PTH100 (links keep their name)
    uses = Counter([*names, *POLICIES])
    teachers = {}
    for name, folder in zip(names, folders, strict=True):
        unique = name if uses[name] == 1 else f"{folder.parent}/{folder.name}"
        if unique in teachers:
            raise SegfuseError(f"{folder} is given twice. Give each teacher once.")
        teachers[unique] = FolderTeacher(folder, ClassMap(classes, classes, {}), form)
    return teachers


def _masks(truth: Path | None, classes: Classes, frames: Sequence[Frame]) -> MaskFolder:
    if truth is None:
        raise SegfuseError("the policy 'oracle' needs ground truth. Give it as --truth.")
    masks = MaskFolder(truth, classes)
    require_files(frames, masks.files, truth)
    return masks


def _describe(frames: Sequence[Frame], judge: JudgeSettings, output: Path) -> Features:
    backbone, cache = judge.backbone, output / WORK / "cache"
    folder = backbone if isinstance(backbone, Path) else download_model(backbone)
    create_group(cache)
    features = Features(cache, folder, judge.patches)
    features.fill(frames)
    return features
