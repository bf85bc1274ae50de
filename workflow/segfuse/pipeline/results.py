"""What the jobs of a run have measured, gathered for its tables."""

import json
from collections.abc import Iterator
from pathlib import Path

from segfuse.config.students import LABELS, labels_name
from segfuse.deploying.cost import Cost
from segfuse.pipeline.run import Run
from segfuse.policies.evidence import Policy
from segfuse.report import published, scores, seeds, students, synthia
from segfuse.report.diagnostics import Diagnosis
from segfuse.report.scores import Score
from segfuse.storage.hashing import digest
from segfuse.storage.outputs import WORK

CAVEATS = "scores-caveats.txt"
TABLES = (CAVEATS, scores.FILE_NAME, seeds.FILE_NAME, students.FILE_NAME, synthia.FILE_NAME)


def cost_file(run: Run, group: str) -> Path:
    return run.work / "costs" / f"{digest(group)}.json"


def choice_file(run: Run) -> Path:
    return run.outputs.root / WORK / "choice.json"


def diagnosis_file(run: Run) -> Path:
    return run.work / "diagnosis.json"


def stored_diagnosis(run: Run) -> Diagnosis:
    return Diagnosis.from_bytes(diagnosis_file(run).read_bytes())


def caveats(run: Run) -> Iterator[str]:
    splits = {name for name, split in run.config.splits.items() if not split.scenes}
    for seen in sorted(splits & {"target", "source"}) if "validation" in splits else []:
        known, frames = {each.digest for each in run.frames(seen)}, run.scored_frames("validation")
        if count := sum(frame.digest in known for frame in frames):
            yield (
                f"The validation score is not a held-out one: {count} of its {len(frames)} images "
                f"are also {seen} images."
            )


class Results:
    def __init__(self, run: Run):
        self.run, config = run, run.config
        files = [run.score_result(name) for name in run.scored_names()]
        single = [Score(*fields) for file in files for fields in json.loads(file.read_bytes())]
        groups: dict[str, list[str]] = {}
        for name, student in config.trainees.items():
            if name != student.group:
                groups.setdefault(student.group, []).append(name)
        self.spreads = seeds.spreads(single, groups)
        self.scores = single + [spread.score for spread in self.spreads]
        self.students = [self._entry(name) for name in config.all_students]

    def tables(self) -> dict[str, bytes]:
        """Those of `TABLES` that have any rows."""
        classes, tables = self.run.classes, {}
        if self.scores:
            tables[scores.FILE_NAME] = scores.scores_csv(self.scores, classes)
        if self.scores and synthia.subsets(classes):
            tables[synthia.FILE_NAME] = synthia.synthia_csv(self.scores, classes)
        if lines := list(caveats(self.run)):
            tables[CAVEATS] = "\n".join([*lines, ""]).encode()
        if self.spreads:
            tables[seeds.FILE_NAME] = seeds.seeds_csv(self.spreads, classes)
        if self.students:
            tables[students.FILE_NAME] = students.students_csv(self.students, self.scores)
        return tables

    def published(self, diagnosis: Diagnosis, policy: Policy) -> list[published.Published]:
        """A student's single seeds are left to the table of seeds."""
        run, classes = self.run, self.run.classes
        seeded = run.config.trainees.keys() - run.config.all_students.keys()
        tables = [*published.of_scores([s for s in self.scores if s.name not in seeded], classes)]
        if policy and run.config.target.has_labels:
            tables.append(published.of_bounds(diagnosis, policy))
        if self.spreads:
            tables.append(published.of_seeds(self.spreads, classes))
        if self.students:
            tables.append(published.of_students(self.students, self.scores))
        return tables

    def _entry(self, name: str) -> students.Entry:
        settings = self.run.config.all_students[name]
        cost = Cost(*json.loads(cost_file(self.run, name).read_bytes()))
        labels = labels_name(name) if settings.own_fusion else LABELS
        taught_by = None if settings.objective == "oracle" else labels
        return students.Entry(name, settings.network, settings.objective, taught_by, cost)
