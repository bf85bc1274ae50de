"""Snakemake's own tools, use as a module, and an installed wheel."""

import subprocess
import sys
import sysconfig
import venv

from numpy.testing import assert_array_equal

from learning import run_here
from projects import ROOT, command, read, read_scores, snakemake

HOST = """
from segfuse.pipeline import SNAKEFILE

module segfuse:
    snakefile: str(SNAKEFILE)
    config: {"configfile": "my.yaml", "teachers": {"carer": {"predictions": "truth"}}}

use rule * from segfuse as segfuse_*

rule count:
    default_target: True
    input: rules.segfuse_labels.input
    output: "count.txt"
    shell: "find out/labels -name '*.png' | wc -l > {output}"
"""


def test_another_workflow_uses_it_as_a_module(project):
    project.write(teachers={"carer": {"predictions": "carer"}})
    (project / "Snakefile").write_text(HOST)
    assert "segfuse_fuse" in command("snakemake", "--dry-run", cwd=project.folder)
    assert not project.output.exists()
    command("snakemake", "--cores", "all", cwd=project.folder)
    assert (project / "count.txt").read_text().strip() == "5"
    assert_array_equal(project.label("top"), read(project / "truth/top.png"))


def test_snakemake_draws_the_graph_and_reports_on_a_run(project):
    arguments = ["--configfile", project.write()]
    graph = subprocess.check_output(
        [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", *arguments, "--dag"],
        cwd=project.folder,
        text=True,
    )
    assert graph.startswith("digraph")
    assert graph.count('label = "import_predictions') == 3

    run_here(project)
    snakemake(*arguments, "--report", "snakemake.html", cwd=project.folder)
    assert "choose_policy" in (project / "snakemake.html").read_text()


def test_the_wheel_does_the_main_job_outside_the_checkout(project, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True
    )
    venv.create(home := tmp_path / "venv")
    wheel = next(tmp_path.glob("segfuse-*.whl"))
    subprocess.run([*pip, "--python", home, "install", "--no-deps", wheel], check=True)
    # It borrows the libraries. Their own .pth files, and so the checkout, stay out of reach.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    program = home / "bin/segfuse"
    command(program, "init", cwd=project.folder)
    assert f"$schema={packages.as_uri()}/" in (project / "segfuse.yaml").read_text()
    assert (packages / "segfuse/config/schema.json").exists()
    settings = "student=null", "fusion={policy: oracle}"
    command(program, "run", "segfuse.yaml", "--config", *settings, cwd=project.folder)
    assert read_scores(project / "results")["labels", "target", "mean"] == 100
    assert "Which teacher got which class" in (project / "results/report.html").read_text()
