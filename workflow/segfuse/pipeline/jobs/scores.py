"""Scores and diagnostics."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from segfuse.data.masks import LabelSource
from segfuse.pipeline.jobs.fusion import make_choice, make_fusion, stored_policy
from segfuse.pipeline.results import TABLES, Results, diagnosis_file
from segfuse.pipeline.run import Run
from segfuse.report import scores
from segfuse.report.diagnostics import BY_CLASS, Examination
from segfuse.scoring import iou
from segfuse.storage.atomic import write_atomically


def score(run: Run, name: str) -> list[Path]:
    results = []
    for split in run.scored_splits(name):
        values = iou.score(_labels(run, name, split), run.truth(split), run.scored_frames(split))
        results.append(scores.Score(name, split, values.tolist()))
    write_atomically(run.score_result(name), json.dumps(results).encode())
    return [run.score_result(name)]


def write_scores(run: Run, _: str) -> list[Path]:
    return _publish(run, Results(run).tables(), TABLES)


def diagnose(run: Run, _: str) -> list[Path]:
    truth = run.truth("target") if run.config.target.has_labels else None
    scored = set(run.scored_frames("target") if truth else [])
    policy, kernel = stored_policy(run), run.config.fusion.kernel
    examination = Examination(run.classes, run.ensemble(), policy, kernel, truth, scored)
    diagnosis = examination.diagnose(run.frames("target"))
    write_atomically(diagnosis_file(run), diagnosis.to_bytes())
    return [diagnosis_file(run), *_publish(run, diagnosis.tables(policy), [BY_CLASS])]


def _publish(run: Run, tables: Mapping[str, bytes], optional: Iterable[str]) -> list[Path]:
    """An optional table that this run lacks must not stay from an earlier one."""
    for name, table in tables.items():
        run.outputs.write(name, table)
    for name in set(optional) - tables.keys():
        run.outputs.withdraw(name)
    return [run.output / name for name in tables]


def _labels(run: Run, name: str, split: str) -> LabelSource:
    if variant := run.config.compare.get(name):
        return make_fusion(run, variant, make_choice(run, variant).policy)
    is_fused = name in run.config.label_folders
    return run.fused_labels(name) if is_fused else run.predictions(name, split)
