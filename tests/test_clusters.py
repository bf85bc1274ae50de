"""Jobs on several GPUs and on a real SLURM."""

import os
import shutil
import subprocess
from importlib.metadata import Distribution
from types import SimpleNamespace

import pytest
import yaml

from learning import run_in_process
from projects import ROOT, Project
from segfuse.pipeline.demands import Demands
from segfuse.pipeline.plan import open_plan
from watching import counted, label_files, start, wait_for

STATUS_FLAGS = [
    *("--slurm-status-command", "squeue", "--slurm-no-account"),
    *("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"),
]


def test_a_workstations_jobs_spread_over_its_gpus(project, witness, monkeypatch):
    """No such GPUs exist, so the networks run on the CPU, and only note which they were given."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "70,71")
    changes = {"fusion": {"policy": "net"}, "cluster": {"images_per_job": 2}}
    project.write(teachers={"net": counted(project)}, **changes)
    witness.shut()
    process = start(project, "labels", "--cores", "2")
    wait_for(lambda: len(witness.notes()) == 2, process)
    assert sorted(witness.notes()) == ["70", "71"]
    witness.open()
    assert process.wait() == 0
    assert (len(witness.notes()), set(witness.notes())) == (5, {"70", "71"})


@pytest.fixture
def slurm(test_data, tmp_path_factory, monkeypatch):
    """The start of a command that runs beside it."""
    script = test_data / "tools/slurm-local.sh"
    if os.geteuid() or not (script.exists() and shutil.which("slurmctld", path="/usr/sbin")):
        pytest.skip("this needs root, SLURM and tools/slurm-local.sh")
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("s")))
    subprocess.run(["bash", script, "start"], check=True)
    yield ["bash", script, "run"]
    subprocess.run(["bash", script, "stop"], check=True)


def test_slurm_gives_the_local_labels_though_jobs_are_requeued_and_cancelled(
    project, witness, slurm, tmp_path
):
    def ask(*command):
        return subprocess.check_output([*slurm, *command], text=True).splitlines()

    teachers = {"net": counted(project), "skyer": {"predictions": "skyer"}}
    fusion = {"policy": {"road": "net", "sky": "skyer", "car": "net"}}
    project.write(teachers=teachers, fusion=fusion)
    local = Project(shutil.copytree(project.folder, tmp_path / "local"))
    run_in_process(local.file)
    witness.take_counts()

    project.write(cluster={"images_per_job": 3})
    witness.shut()
    process = start(project, "labels", "--profile", "slurm", *STATUS_FLAGS, prefix=slurm)
    wait_for(lambda: len(witness.notes()) == 2, process)
    requeued, cancelled = ask("squeue", "-h", "-p", "gpu", "-o", "%i")
    ask("scancel", cancelled)
    ask("scontrol", "requeue", requeued)
    wait_for(lambda: ask("squeue", "-h", "-j", requeued, "-o", "%T") == ["PENDING"], process)
    # It would wait two minutes. Started in the second of its kill, it would fail as killed.
    ask("scontrol", "update", f"JobId={requeued}", "StartTime=now+2")
    witness.open()
    assert process.wait(600) == 0, (project / "printed").read_text()
    assert label_files(project) == label_files(local)
    assert witness.take_counts() == {0: 5 + 2}

    jobs = ask("squeue", "-h", "-t", "all", "-S", "i", "-o", "%P %T %m %l")
    assert sorted(job for job in jobs if job.startswith("gpu")) == [
        "gpu CANCELLED 16000M 2:00:00",
        "gpu COMPLETED 16000M 2:00:00",
        "gpu COMPLETED 32000M 4:00:00",
    ]
    assert [job.split()[:2] for job in jobs if not job.startswith("gpu")] == [
        ["cpu", "COMPLETED"]
    ] * 3
    assert "Restarts=1" in "".join(ask("scontrol", "show", "job", requeued))


def test_the_settings_reach_the_jobs(project):
    cluster = {"account": "lab", "partition": "short", "gpu_partition": "big", "gpu_model": "a100"}
    student = {"weights": None, "devices": 2}
    plan = open_plan([project.write(cluster=cluster, student=student)], {}, True)
    demands = Demands(plan, SimpleNamespace(non_local_exec=True))
    jobs = {job.rule: SimpleNamespace(job=job_id) for job_id, job in plan.jobs.items()}
    on_cpus, on_gpus, job = demands.on_cpus(1, 1), demands.on_gpus(1, 1), jobs["train_student"]
    assert [on_cpus[key](jobs["fuse"]) for key in ("slurm_account", "slurm_partition")] == [
        "lab",
        "short",
    ]
    keys = ("slurm_account", "slurm_partition", "gpu_model", "gpu")
    assert [on_gpus[key](job) for key in keys] == ["lab", "big", "a100", 2]
    assert (demands.threads(job), on_gpus["mem_mb"](job, attempt=3)) == (16, 6000)


def test_jobs_need_no_installed_segfuse(project, monkeypatch):
    """In a conda environment, they have only its source."""
    find = Distribution.from_name
    monkeypatch.setattr(Distribution, "from_name", lambda it: find(it.replace("segfuse", "absent")))
    run_in_process(project.write())
    assert (project.output / "report.html").exists()


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_the_conda_environments_pin_the_tested_versions(name):
    pins = yaml.safe_load((ROOT / f"envs/{name}.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(pins) < set((ROOT / "envs/constraints.txt").read_text().split())
