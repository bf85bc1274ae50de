import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from projects import Project
from teaching import Lesson
from watching import Witness

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


torch.set_num_threads(1)  # each worker has one core. Jobs in processes of their own get more


def pytest_collection_modifyitems(items):
    """A slow file that came last would leave the other worker idle."""
    items.sort(key=lambda item: item.path.name != "test_workflow.py")


@pytest.fixture(autouse=True, scope="module")
def seeded_module():
    """For the fixtures of a module, which come before `seeded`."""
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def seeded():
    """Or random weights would depend on which tests the worker has run before."""
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def test_data():
    if "SEGFUSE_TEST_DATA" not in os.environ:
        pytest.skip("SEGFUSE_TEST_DATA is not set")
    return Path(os.environ["SEGFUSE_TEST_DATA"]).resolve()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project").create()


@pytest.fixture
def finished(template, tmp_path):
    """A copy of the module's `template`, a project that has run."""
    project = Project(shutil.copytree(template.folder, tmp_path / "moved"))
    project.config = dict(template.config)
    return project


@pytest.fixture
def lesson(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a factory changes the folder, and this changes it back
    return Lesson(Project(tmp_path / "lesson"))


@pytest.fixture
def segfuse(monkeypatch, capsys):
    """Call the command line in this process. Returns its output, or its error if it `fails`."""
    from segfuse.cli.app import main

    def call(*arguments, fails=False):
        monkeypatch.setattr("sys.argv", ["segfuse", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == int(fails), printed.err
        return printed.err if fails else printed.out

    return call


@pytest.fixture
def one_thread(monkeypatch):
    """In other processes too. Another number adds in another order, and training amplifies that."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


@pytest.fixture
def witness(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a factory changes the folder, and this changes it back
    monkeypatch.setenv("WITNESS", str(folder := tmp_path / "witness"))
    yield (witness := Witness(folder))
    witness.open()  # or a failed test would leave its jobs waiting
