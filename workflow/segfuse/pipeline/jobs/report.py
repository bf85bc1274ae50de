"""Gathering what the other jobs have left into the report."""

import json
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from os.path import getmtime
from pathlib import Path
from statistics import fmean

import numpy as np
from rich.filesize import decimal

from segfuse.arrays import Labels
from segfuse.config.students import LABELS, STUDENT, round_name
from segfuse.data.images import Frame, shuffled
from segfuse.parallel import parallel_map
from segfuse.pipeline import provenance, receipts
from segfuse.pipeline.jobs.fusion import stored_policy
from segfuse.pipeline.jobs.judging import stored_verdict
from segfuse.pipeline.results import Results, caveats, choice_file, stored_diagnosis
from segfuse.pipeline.run import Run
from segfuse.policies.auto import Candidate
from segfuse.policies.evidence import Policy
from segfuse.report import grounds, pictures
from segfuse.report.alerts import alerts
from segfuse.report.charts import charts
from segfuse.report.diagnostics import Diagnosis
from segfuse.report.page.contents import FILE_NAME, Page
from segfuse.report.tables import LATEX_FOLDER, Table, by_class
from segfuse.scoring.confusion import confusion
from segfuse.storage.hashing import bytes_digest
from segfuse.storage.outputs import count_states
from segfuse.training.curves import read_curves

MOST_COUNTED = 200  # label files, for the shares of the classes
MOST_TEACHERS_SHOWN, MOST_STUDENTS_SHOWN = 16, 6


def write_report(run: Run, _: str) -> list[Path]:
    config, frames, classes = run.config, run.frames("target"), run.classes
    diagnosis, policy, results = stored_diagnosis(run), stored_policy(run), Results(run)
    merits, candidates = json.loads(choice_file(run).read_bytes()) if policy else ({}, [])
    verdict = stored_verdict(run) if config.fusion.method == "weighted" else None
    counted = shuffled(frames, 0)[:MOST_COUNTED] if len(frames) > MOST_COUNTED else frames
    shares = {name: diagnosis.shares(name).tolist() for name in config.teachers}
    published = results.published(diagnosis, policy)
    page = Page(
        facts=_facts(run, diagnosis, policy, results),
        alerts=[*alerts(diagnosis, classes, policy), *caveats(run)],
        classes=classes,
        policy=policy,
        grounds=grounds.of_choice(classes, config.fusion.policy, merits, verdict, diagnosis),
        candidates=grounds.candidates_table([Candidate(*each) for each in candidates]),
        strips=pictures.encode(list(_strips(run, pictures.pick_images(diagnosis), policy))),
        shares=by_class("% of pixels", classes, shares | {LABELS: _shares(run, counted)}, 2),
        labels_counted=None if counted is frames else len(counted),
        overlap=grounds.overlap_table(diagnosis, policy) if policy else None,
        scores=published,
        charts=list(charts({name: read_curves(run.outputs, name) for name in _trainings(run)})),
        stages=Table(["Stage", "Jobs", "Time", "Disk"], list(_stages(run))),
        weights=Table(["Network", "File", "Hash"], list(provenance.hashes(run))),
        versions=Table(["Library", "Version"], provenance.versions()),
        config=provenance.config_text(run.given),
    )
    run.outputs.write(FILE_NAME, page.html())
    tables = {each.latex: each.table.latex() for each in published}
    count_states(
        (name, run.outputs.renew(name, bytes_digest(latex), partial(bytes, latex)))
        for name, latex in tables.items()
    )
    run.outputs.withdraw_others(LATEX_FOLDER, tables)
    return [run.output / name for name in (FILE_NAME, *tables)]


def _facts(run: Run, diagnosis: Diagnosis, policy: Policy, results: Results) -> dict[str, str]:
    fusion, images = run.config.fusion, diagnosis.by_image
    facts = {"Images": f"{len(images):,}", "Teachers": str(len(run.config.teachers))}
    facts |= {"Classes": str(len(run.classes)), "Fusion": fusion.method}
    if policy:
        facts["Policy"] = fusion.policy if isinstance(fusion.policy, str) else "given"
        facts["Contested"] = f"{fmean(row.overlap for row in images):.1f}%"
        facts["Unclaimed"] = f"{fmean(row.unclaimed for row in images):.1f}%"
    for score in results.scores:
        if score.name in (LABELS, STUDENT) and not np.isnan(score.miou):
            facts[f"{score.name.title()}, {score.split}"] = f"{score.miou:.1f} mIoU"
    return facts


def _shares(run: Run, frames: Sequence[Frame]) -> list[float]:
    fused, classes = run.fused_labels(), len(run.classes)

    def count(frame: Frame) -> list[int]:
        labels = fused.labels(frame)
        return [*confusion(labels, labels, classes).diagonal(), labels.size]

    *areas, pixels = np.sum(list(parallel_map(count, frames)), axis=0).tolist()
    return [100 * area / pixels for area in areas]


def _strips(run: Run, picks: list[pictures.Pick], policy: Policy) -> Iterator[pictures.Strip]:
    by_name = {frame.name: frame for frame in run.frames("target")}
    frames = [by_name[pick.name] for pick in picks]
    students = list(run.config.first_seeds.items())[:MOST_STUDENTS_SHOWN]
    later = {"Fused labels": map(run.fused_labels().labels, frames)} | {
        "Student" if group == STUDENT else f"Student {group}": _seen_by(run, name, frames)
        for group, name in students
    }
    if run.config.target.has_labels:
        later["Ground truth"] = map(run.truth("target").labels, frames)
    teachers, classes = run.ensemble(), run.classes
    for pick, image, frame in zip(
        picks, parallel_map(pictures.thumbnail, frames), frames, strict=True
    ):
        maps = {name: pictures.shrunk(it.labels(frame), image) for name, it in teachers.items()}
        shown = list(maps)[:MOST_TEACHERS_SHOWN]
        overlays = [(name, pictures.coloured(maps[name], classes)) for name in shown]
        overlays += [("Conflicts", pictures.conflicts(maps, policy))] if len(maps) > 1 else []
        for title, labels in later.items():
            overlays += [(title, pictures.coloured(pictures.shrunk(next(labels), image), classes))]
        yield pictures.Strip(pick, image, overlays)


def _seen_by(run: Run, student: str, frames: Sequence[Frame]) -> Iterator[Labels]:
    """A student's predictions are in the cache only where it was scored."""
    if "target" in run.scored_splits(student):
        return map(run.predictions(student, "target").labels, frames)
    predictions = run.teacher(student, "target").predict(frames, with_softmax=False)
    return iter([prediction.labels for prediction in predictions])  # one network at a time


def _trainings(run: Run) -> list[str]:
    config = run.config
    probes = [f"probe of {name}" for name in config.teachers if config.probe]
    return [*config.trainees, *map(round_name, range(1, config.rounds)), *config.trained, *probes]


def _stages(run: Run) -> Iterator[tuple[str, int, str, str]]:
    """By rule, in the order in which they first finished."""
    files: dict[str, list[Path]] = {}
    for file in sorted(receipts.all_in(run.work), key=getmtime):
        files.setdefault(file.parent.name, []).append(file)
    for rule in files:
        costs = [(each.seconds, each.size) for each in map(receipts.read_receipt, files[rule])]
        seconds, size = map(sum, zip(*costs, strict=True))
        time = str(timedelta(seconds=round(seconds)))
        yield rule.replace("_", " "), len(costs), time, decimal(size)
