"""The plan of a run: what the Snakefile asks, and what the jobs are handed."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from math import inf
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PrivateAttr, TypeAdapter

from segfuse.cache.groups import create_group
from segfuse.config.loading import load_config
from segfuse.config.schema import Config
from segfuse.errors import SegfuseError
from segfuse.pipeline import receipts
from segfuse.pipeline.checks import check_run
from segfuse.pipeline.disk import require_space
from segfuse.pipeline.graph import Graph, Job
from segfuse.pipeline.inspection import Inspection
from segfuse.pipeline.links import linked
from segfuse.pipeline.run import Run
from segfuse.storage.atomic import write_atomically
from segfuse.storage.locks import is_locked, try_lock
from segfuse.storage.outputs import WORK

PLAN_FILE, LOCK_FILE = "plan.json", f"{WORK}/lock"

_held: dict[Path, ExitStack] = {}


class Plan(BaseModel):
    config: Config
    jobs: dict[str, Job]
    targets: dict[str, list[str]]
    images: dict[str, str]
    growth: int = 0
    """Of the cache and the labels, in bytes."""
    _findings: dict[Path, bytes] = PrivateAttr(default_factory=dict)

    @property
    def file(self) -> Path:
        return self.config.output / WORK / PLAN_FILE

    @property
    def work(self) -> Path:
        """As Snakemake sees it. It would take braces for wildcards, so those get a link."""
        folder = self.config.output / WORK
        return linked(folder) if {*"{}"} & {*str(folder)} else folder

    def receipt(self, job_id: str) -> Path:
        return self.config.output / WORK / receipts.name(self.jobs[job_id].rule, job_id)

    def output(self, rule: str, job_id: str = "{job}") -> str:
        return f"{self.work}/{receipts.name(rule, job_id)}"

    def log(self, rule: str) -> str:
        return f"{self.work}/logs/{rule}/{{job}}.log"

    def inputs(self, wildcards: Any) -> list[str]:
        return [self.output(self.jobs[it].rule, it) for it in self.jobs[wildcards.job].needs]

    def subject(self, wildcards: Any) -> str:
        return self.jobs[wildcards.job].subject

    def target(self, name: str) -> list[str]:
        """The receipts of all jobs on the way: Snakemake would not miss an intermediate one."""
        return [self.output(self.jobs[it].rule, it) for it in self._up_to(self.targets[name])]

    def _up_to(self, job_ids: Sequence[str]) -> list[str]:
        wanted = set(job_ids)
        for job_id, job in reversed(self.jobs.items()):
            if job_id in wanted:
                wanted.update(job.needs)
        return [job_id for job_id in self.jobs if job_id in wanted]

    def due(self) -> dict[str, list[str]]:
        """The jobs that a run would start, each with those that it merely follows."""
        files = {job_id: self.receipt(job_id) for job_id in self.jobs}
        times = {job_id: it.stat().st_mtime_ns for job_id, it in files.items() if it.exists()}
        due: dict[str, list[str]] = {}
        for job_id, job in self.jobs.items():
            # An input may be newer, as after a run that stopped short of this job.
            own = times.get(job_id, inf)
            after = [each for each in job.needs if each in due or times[each] > own]
            if after or job_id not in times:
                due[job_id] = after
        return due

    def pending_writers(self) -> dict[str, bool]:
        """Who has to write to the cache, and whether all that they need is there already."""
        return {
            job.subject: all(self.receipt(each).exists() for each in self._up_to(job.needs))
            for job_id, job in self.jobs.items()
            if job.rule in ("run_network", "import_predictions", "describe_images")
            and not self.receipt(job_id).exists()
        }

    def start(self) -> None:
        """Called once there are jobs to run, and never in a dry run."""
        run = Run(self.config)
        create_group(run.cache)
        self.store_findings()
        write_atomically(self.file, self.model_dump_json(exclude_unset=True).encode())
        for receipt in receipts.all_in(run.work):
            if receipt.stem not in self.jobs:
                receipt.unlink()

    def store_findings(self) -> None:
        while self._findings:
            write_atomically(*self._findings.popitem())

    def untrue_receipts(self) -> list[Path]:
        files = map(self.receipt, self.jobs)
        return [file for file in files if receipts.is_untrue(file, self.config.output)]


def wait_for_other_runs(plan: Plan) -> None:
    """The lock lasts as long as this process, which may read the Snakefile more than once."""
    lock = plan.config.output / LOCK_FILE
    if lock not in _held and not try_lock(lock, _held.setdefault(lock, ExitStack())):
        print(f"Another run is using {plan.config.output}. Waiting for it.", file=sys.stderr)
        try_lock(lock, _held[lock], wait=True)
        if former_jobs(plan.file).keys() != plan.jobs.keys() or plan.untrue_receipts():
            raise SegfuseError("the other run had other settings or data. Run this one again.")


def former_jobs(file: Path) -> dict[str, Job]:
    """Of the last run that started. Its config may name files that are gone, so it is not read."""
    try:
        return TypeAdapter(dict[str, Job]).validate_python(json.loads(file.read_bytes())["jobs"])
    except FileNotFoundError, ValueError:
        return {}


def read_plan(file: Path) -> Plan:
    return Plan.model_validate(json.loads(file.read_bytes()))


def open_plan(files: Sequence[Path], overrides: Mapping[str, Any], is_main_process: bool) -> Plan:
    """On a cluster each job parses the Snakefile again. Only the main process looks at the data."""
    config = load_config(files, overrides)
    if not is_main_process:
        return read_plan(config.output / WORK / PLAN_FILE)

    run = Run(config)
    inspection = Inspection(run)
    inspection.refuse_faults()
    check_run(run)
    graph = Graph(run)
    plan = Plan(config=config, jobs=graph.jobs, targets=graph.targets, images=graph.images_keys)
    plan._findings = inspection.findings()
    if not is_locked(run.output / LOCK_FILE):  # a run that is under way needs its receipts
        for receipt in plan.untrue_receipts():
            receipt.unlink(missing_ok=True)
    due = {plan.jobs[job_id].rule for job_id in plan.due()}
    if "fuse" in due and "draw_scenes" not in due:
        inspection.refuse_faulty_edits()
    if pending := plan.pending_writers():
        plan.growth = require_space(run, pending)
    if run.digest_memo.exists():
        plan.store_findings()
    return plan
