"""Kills, full disks, damage and jobs that run twice. SEGFUSE_KILLS sets how many kills."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
import zarr

from learning import run_here, run_in_process
from projects import Project, work_done
from segfuse.pipeline.plan import open_plan
from watching import counted, label_files, start, wait_for

KILLS = int(os.environ.get("SEGFUSE_KILLS", 2))


def test_after_a_kill_the_same_command_gives_the_same_labels(project, witness, tmp_path):
    project.config["teachers"]["net"] = counted(project, seconds=0.4)
    project.write(fusion={"policy": {"road": "net", "sky": "skyer", "car": "carer"}})
    untouched = shutil.copytree(project.folder, tmp_path / "untouched")
    began = time.monotonic()
    assert start(project).wait() == 0
    seconds, expected = time.monotonic() - began, label_files(project)
    assert witness.take_counts() == {0: 5}

    draws = random.Random(0)
    for number in range(KILLS):
        victim = Project(shutil.copytree(untouched, tmp_path / str(number)))
        process = start(victim)
        time.sleep(seconds * (number + draws.random()) / KILLS)
        spares_the_jobs = number % 3 == 1  # which then run beside their successors
        with suppress(ProcessLookupError):
            (os.kill if spares_the_jobs else os.killpg)(process.pid, signal.SIGKILL)
        process.wait()
        assert start(victim).wait() == 0, (victim / "printed").read_text()
        assert label_files(victim) == expected
        assert (victim.output / "scores.csv").read_text() == (
            project.output / "scores.csv"
        ).read_text()
        seen = witness.take_counts()[0]
        assert spares_the_jobs or seen <= 5 + 2  # one in the network, and one being stored


def test_a_killed_writers_draft_is_cleared_away(project):
    run_here(project)
    expected = label_files(project)
    (project.output / "labels/top.png").rename(project.output / f"labels/a/.{32 * 'f'}.tmp")
    run_in_process(project.file)
    assert label_files(project) == expected


def test_two_copies_of_each_job_at_once(project, tmp_path):
    twin = Project(shutil.copytree(project.folder, tmp_path / "twin"))
    run_here(twin)
    plan = open_plan([project.write()], {}, True)
    plan.start()
    every_job = (
        "import sys; from pathlib import Path; from segfuse.pipeline.__main__ import run_job\n"
        "for receipt in sys.stdin:\n"
        "    run_job(Path(receipt.strip()))\n"
        "    print(flush=True)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    command = [sys.executable, "-c", every_job]
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as two:
        for job_id in plan.jobs:
            for copy in (one, two):
                print(plan.receipt(job_id), file=copy.stdin)
            assert [copy.stdout.readline() for copy in (one, two)] == ["\n", "\n"]
    assert label_files(project) == label_files(twin)
    assert (project.output / "scores.csv").read_text() == (twin.output / "scores.csv").read_text()


def test_a_second_run_waits_for_the_first(project, witness):
    project.write(teachers={"net": counted(project)}, fusion={"policy": "net"})
    witness.shut()
    first = start(project, "labels")
    wait_for(witness.notes, first)
    second = start(project, "labels")
    wait_for(lambda: "Waiting for it" in (project / "printed").read_text(), second)
    witness.open()
    assert (first.wait(), second.wait()) == (0, 0), (project / "printed").read_text()
    assert witness.take_counts() == {0: 5}


@pytest.fixture
def small_disk(project):
    project.output.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "disk", project.output]).returncode:
        pytest.skip("only root can mount a disk")
    yield project.output
    subprocess.run(["umount", "--lazy", project.output], check=True)


def test_a_disk_that_fills_up_loses_nothing(project, witness, small_disk):
    project.write(teachers={"net": counted(project)}, fusion={"policy": "net"})
    witness.shut()
    process = start(project, "labels")
    wait_for(witness.notes, process)
    with pytest.raises(OSError, match="No space"):
        (small_disk / "ballast").write_bytes(bytes(9_000_000))
    witness.open()
    assert process.wait() == 1
    printed = (project / "printed").read_text()
    assert f"No space left on device: '{small_disk}/cache/" in printed
    assert "Traceback" not in printed

    (small_disk / "ballast").unlink()
    run_in_process(project.file)
    assert len(label_files(project)) == 5


def chunk(project, group, name="c.0.0"):
    index = json.loads((project.output / "cache.json").read_text())
    return project.output / "cache" / group / index["teachers"]["carer"]["target"]["top"] / name


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-3], lambda b: b[:-9] + bytes(9)])
@pytest.mark.parametrize("place", [("labels",), ("softmax", "c.0.0.0"), ("labels", "zarr.json")])
def test_damage_is_repaired_even_where_this_run_would_not_look(project, damage, place):
    run_here(project)
    file = chunk(project, *place)
    expected = zarr.open(file.parent, mode="r")[:]
    file.write_bytes(damage(file.read_bytes()))
    run_in_process(project.file)
    assert (zarr.open(file.parent, mode="r")[:] == expected).all()


def test_rot_that_leaves_no_trace_is_repaired_by_the_job_that_reads_it(project, caplog):
    run_here(project)
    file, expected = chunk(project, "labels"), label_files(project)
    status = file.stat()
    file.write_bytes(file.read_bytes()[:-9] + bytes(9))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    (project.output / "labels/top.png").unlink()
    run_in_process(project.file)
    assert "damaged or missing. Computing it anew" in caplog.text
    assert label_files(project) == expected


def test_a_teacher_that_gives_nan_fails_in_the_terminal_and_leaves_no_labels(project):
    counted(project)
    teacher = {"factory": "nets:ending_in", "arguments": {"ending": "nan"}}
    printed = project.run(teachers={"net": teacher}, fails=True)
    assert f"the network gives NaN for {project.folder}/images/" in printed
    assert not work_done(printed)
    assert not [*project.output.glob("cache/labels/*/"), *project.output.glob("labels")]
