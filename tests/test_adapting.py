"""Teachers that are trained here, as a config asks for them and as the loop runs them."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from learning import curve, run_here
from projects import CLASSES, ROOT, read, save
from segfuse.config.loading import load_config
from segfuse.errors import SegfuseError
from segfuse.networks.card import Card
from segfuse.networks.segmenter import Segmenter, load_segmenter
from segfuse.pipeline.plan import open_plan, read_plan
from segfuse.pipeline.run import Run
from segfuse.storage.hashing import digest
from segfuse.teachers.kinds.checkpoint import CheckpointSettings
from segfuse.training import loop
from segfuse.training.methods.settings import METHODS
from segfuse.training.team import Team

on_the_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU adds in any order")
NETWORK = "twoheads-mobilenetv2"
SHORT = {"network": NETWORK, "weights": None, "steps": 1, "batch": 2}
ADAPTING = [name for name in METHODS if name != "source_only"]
SOURCE = {"images": "source", "labels": "source truth"}


@pytest.fixture(autouse=True)
def source(project):
    for name in ("1", "2"):
        save(project / f"source/{name}.png", read(project / f"images/a/{name}.png") // 2)
        save(project / f"source truth/{name}.png", read(project / f"truth/a/{name}.png"))
    project.config |= {"source": SOURCE, "fusion": {"method": "pixel"}}


def config(project, **teachers):
    return load_config([project.write(teachers=teachers)], {})


def course(project, method, output="out", **settings):
    """From a file of weights, so that it needs no training before it."""
    if not (file := project / "start.safetensors").exists():
        torch.manual_seed(0)
        file.write_bytes(Segmenter(Card(network=NETWORK, classes=CLASSES)).checkpoint())
    keys = SHORT | {"train": method, "weights": file.name, "dropout": True} | settings
    keys |= {"discriminator_width": 2} if method in ("adaptsegnet", "mrnet") else {}
    keys |= {"source_share": [0.5, 0, 1]} if method in ("cbst", "mrkld") else {}
    project.config["output"] = output
    return Run(config(project, it=keys)).teacher_course("it")


class Killed(Exception):
    pass


def train_until(planned, step, monkeypatch):
    save_state = loop.Training._save

    def save_and_die(training):
        save_state(training)
        if training.history.step == step:
            raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(loop.Training, "_save", save_and_die)
        with pytest.raises(Killed):
            loop.train(planned)


@on_the_cpu
@pytest.mark.parametrize("method", ADAPTING)
def test_each_method_resumes_to_the_same_weights(project, monkeypatch, method):
    """CBST is stopped between two rounds, and then within one."""
    whole, killed = (course(project, method, name, steps=6, save_every=0) for name in "ab")
    loop.train(whole)
    for step in (2, 3):
        train_until(killed, step, monkeypatch)
    loop.train(killed)
    assert killed.checkpoint.read_bytes() == whole.checkpoint.read_bytes()
    assert curve(project, "loss", "b") == curve(project, "loss", "a")


def test_lost_labels_of_a_round_are_made_again(project, monkeypatch):
    planned = course(project, "rmrnet", steps=2, save_every=0)
    train_until(planned, 1, monkeypatch)
    shutil.rmtree(planned.folder / "labels-1")
    loop.train(planned)
    assert len(list(planned.folder.glob("labels-1/*.png"))) == 5


def flat(module):
    return torch.cat([each.detach().flatten().cpu() for each in module.parameters()])


@pytest.mark.parametrize("method", ADAPTING)
def test_each_method_moves_all_its_weights_in_mixed_precision(project, monkeypatch, method):
    monkeypatch.setattr("segfuse.training.step.has_bfloat16", lambda _: True)
    training = loop.Training(course(project, method), Team())
    modules = [training.segmenter, *training.objective.children()]
    before = [flat(module) for module in modules]
    training.run(None)
    assert not training.history.skipped
    for module, old in zip(modules, before, strict=True):
        assert (flat(module) != old).float().mean() > 0.3


@on_the_cpu
@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize("method", ["adaptsegnet", "mrkld"])
def test_two_processes_do_what_two_passes_do(project, method):
    settings = {"steps": 3, "batch": 4, "optimiser": "sgd", "freeze_statistics": True}
    team = course(project, method, "team", devices=2, precision="full", **settings)
    alone = course(project, method, "alone", accumulate=2, precision="full", **settings)
    loop.train(team)
    loop.train(alone)
    a, b, c = (flat(load_segmenter(f)) for f in (team.checkpoint, alone.checkpoint, team.weights))
    assert (a - b).norm() < 1e-3 * (b - c).norm()


def test_frozen_statistics_stay_frozen_through_the_rounds(project):
    planned = course(project, "cbst", steps=3, freeze_statistics=True)
    loop.train(planned)
    before, after = (load_segmenter(f).buffers() for f in (planned.weights, planned.checkpoint))
    assert all(map(torch.equal, before, after, strict=True))


def test_each_domain_has_its_own_size(project):
    planned = course(project, "adaptsegnet", size="64x32", source_size="80x48", crop="whole")
    objective = loop.make_objective(planned)
    objective.begin_round(0, None, Team())
    shapes = [each.shape[:2] for each in objective.sample(objective.crop(0))]
    assert shapes == [(48, 80), (48, 80), (32, 64)]


def test_a_backbone_alone_cannot_label_images(project):
    planned = course(project, "cbst")
    torch.save(load_segmenter(planned.weights).network.backbone.state_dict(), project / "b.pth")
    with pytest.raises(SegfuseError, match="holds no whole twoheads-mobilenetv2"):
        loop.train(replace(planned, weights=project / "b.pth"))


def trained(project, **changes):
    jobs = run_here(project, **changes)
    return [job.subject for job in jobs if job.rule == "train_teacher"]


def test_a_start_is_one_job_and_only_what_depends_on_a_change_is_trained_again(project):
    teachers = {
        "cbst": {"train": "cbst", "start": "plain", "steps": 1, "batch": 2},
        "plain": SHORT | {"train": "source_only"},
        "mrkld": SHORT | {"train": "mrkld", "start": {"steps": 1, "batch": 2}},
    }
    assert trained(project, teachers=teachers) == ["plain", "cbst", "mrkld"]
    teachers["cbst"]["spatial_prior"] = True
    teachers["plain"]["inference"] = {"flip": True, "beta": 0}
    labels = Run(load_config([project.file], {})).predictions("plain", "target").key
    assert trained(project) == ["cbst"]
    run = Run(load_config([project.file], {}))
    frame = run.frames("target")[0]
    assert run.predictions("plain", "target").key(frame) != labels(frame)
    save(project / "truth/top.png", np.zeros((32, 40)))
    assert trained(project) == []
    project.add_image("new", 8)
    assert trained(project) == ["cbst", "mrkld"]


def test_a_student_goes_on_from_its_start(project):
    student = {"start": "plain", "steps": 1, "batch": 2, "learning_rate": 1e-9}
    teachers = {"plain": SHORT | {"train": "source_only", "seed": 5}}
    assert trained(project, teachers=teachers, student=student) == ["plain"]
    start = Run(load_config([project.file], {})).teacher_course("plain").checkpoint
    found, expected = map(load_segmenter, (project.output / "student/model.safetensors", start))
    assert torch.allclose(flat(found), flat(expected), atol=1e-6)


def test_methods_imply_and_share_their_first_stage(project):
    names = ["cbst", "mrkld", "rmrnet", "dacs"]
    given = config(project, **{name: {"train": name} for name in names})
    assert list(given.trained) == [*names, "start of cbst", "start of rmrnet"]
    assert [given.trained[f"start of {n}"].train for n in names[::2]] == ["source_only", "mrnet"]
    given = config(project, cbst={"train": "cbst"}, plain={"train": "source_only"})
    assert list(given.trained) == ["cbst", "plain"]


@pytest.mark.parametrize(
    ("keys", "network"),
    [
        ({"train": "dacs", "preset": "paper", "start": {}}, "dacs"),
        ({"train": "adaptsegnet", "start": {}}, NETWORK),
        ({"train": "rmrnet", "start": {"train": "source_only"}}, NETWORK),
        ({"train": "cbst", "start": {"train": "mrnet"}}, NETWORK),
        ({"train": "cbst", "start": {"network": "dacs"}}, "dacs"),
    ],
)
def test_a_start_has_the_network_that_is_needed(project, keys, network):
    assert [it.network for it in config(project, it=keys).trained.values()] == [network] * 2


def test_a_chain_of_starts_may_come_in_any_order(project):
    chain = {name: {"train": "cbst", "start": start} for name, start in ("ab", "bc")}
    given = config(project, **chain, c={"train": "dacs"})
    assert list(given.trained) == [*"abc"]
    assert given.trained["a"].start.start.train == "dacs"


def test_keys_go_over_a_preset_one_by_one(project):
    keys = {"train": "cbst", "preset": "paper", "inference": {"Flip": False}}
    given = config(project, crst=keys, small=keys | {"network": NETWORK}).teachers
    assert (given["crst"].inference.flip, given["crst"].inference.scales) == (False, (0.9, 1, 1.2))
    assert [it.freeze_statistics for it in given.values()] == [True, False]


def test_adaptsegnet_predicts_with_its_main_head_alone(project):
    loop.train(planned := course(project, "adaptsegnet"))
    segmenter = load_segmenter(planned.checkpoint).eval()
    images = torch.tensor(read(project / "images/top.png"))[None]
    assert segmenter(images).equal(segmenter.heads(images)[0])
    model = CheckpointSettings(checkpoint=planned.checkpoint).load(CLASSES)
    assert model.forward.__self__.module.beta == 0


def test_the_jobs_read_the_same_starts_as_the_plan(project):
    teachers = {
        "plain": {"Train": "Source_Only", "source_size": 64, "dropout": 0.0},
        "cbst": {"train": "cbst", "Start": "Plain", "seed": 3, "preset": "paper"},
        "rmrnet": {"train": "rmrnet", "preset": "released", "seed": 4},
    }
    plan = open_plan([project.write(teachers=teachers)], {}, True)
    plan.start()
    written, read_back = (
        {name: digest(recipe.lineage()) for name, recipe in each.config.trained.items()}
        for each in (plan, read_plan(plan.file))
    )
    assert written == read_back
    cbst = plan.config.teachers["cbst"]
    assert (cbst.network, cbst.source_size) == ("deeplabv3plus-mobilenetv2", (64, 64))
    assert plan.config.trained["start of rmrnet"].seed == 4


@pytest.mark.parametrize(
    ("method", "rate", "decay", "batch", "epochs", "crop", "zoom", "flip", "others"),
    [
        ("cbst", 1e-4, 5e-3, 2, 6, (500, 500), (0.7, 1.3), True, {"class_balance": "released"}),
        ("mrkld", 1e-3, 5e-4, 32, 6, (500, 500), (0.7, 1.3), True, {"schedule": "drop"}),
        ("rmrnet", 1e-4, 5e-3, 9, 35, (512, 256), (0.8, 1.2), True, {"dropout": 0.5}),
        ("dacs", 2.5e-4, 5e-4, 2, 80, (512, 512), (1, 1), False, {}),
    ],
)
def test_the_presets_are_table_s2(
    project, method, rate, decay, batch, epochs, crop, zoom, flip, others
):
    it = config(project, it={"train": method, "preset": "paper"}).teachers["it"]
    assert it.learning_rate * it.backbone_share == pytest.approx(rate)
    assert (it.weight_decay, it.batch, it.epochs, it.steps) == (decay, batch, epochs, None)
    assert (it.crop, it.zoom, it.flip) == (crop, zoom, flip)
    assert it.model_dump(include=set(others)) == others


@pytest.mark.parametrize("preset", ["paper", "released"])
def test_each_preset_has_its_authors_network(project, preset):
    given = config(project, **{name: {"train": name, "preset": preset} for name in METHODS})
    networks = ["crst", "adaptsegnet", "crst", "crst", "rmrnet", "rmrnet", "dacs"]
    assert [recipe.network for recipe in given.trained.values()] == networks


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"train": "dcas"}, "teachers.it: train: unknown training method 'dcas'. Did you mean"),
        ({"train": "dacs", "regulariser": 1}, "teachers.it: unknown key 'regulariser'"),
        ({"train": "dacs", "early_stopping": True}, "Remove `early_stopping:`"),
        ({"train": "dacs", "crop": 16}, "crop: each side must be at least 32"),
        ({"train": "dacs", "dropout": "some"}, "it.dropout: expected true, false, or a rate"),
        ({"train": "dacs", "inference": {"beta": 1}}, "inference: deeplabv3plus-mobilenetv2 has"),
        ({"train": "rmrnet", "network": "crst"}, "compares two heads, and crst has one"),
        ({"train": "rmrnet", "start": "plain"}, "compares two heads"),
        ({"train": "cbst", "start": "plane"}, "it: start: unknown teacher .* Did you mean 'plain'"),
        ({"train": "cbst", "start": "it"}, "`start:` leads in a circle, through it"),
        ({"train": "cbst", "start": ["plain"]}, "it: start: expected the name of a teacher"),
        ({"train": "cbst", "start": {"batch": 0}}, "teachers.it: start: batch: Input should be"),
        ({"train": "cbst", "start": "plain", "network": "crst"}, "goes on from its `start:`"),
        ({"train": "cbst", "weights": "none.pth"}, "weights: there is no file"),
    ],
)
def test_mistakes_are_named(project, keys, message):
    with pytest.raises(SegfuseError, match=message):
        config(project, plain={"train": "source_only"}, it=keys)


def test_a_students_start_needs_a_source(project):
    with pytest.raises(SegfuseError, match="the start of student is trained here, so give `source"):
        load_config([project.write(source=None, student={"start": {}})], {})


def test_the_example_has_each_method_under_its_name():
    example = load_config([ROOT / "examples/adaptation.yaml"], {})
    assert {name: it.train for name, it in example.teachers.items()} == {
        name: name for name in METHODS if name != "mrnet"
    }
    assert len({recipe.network for recipe in example.recipes.values()}) == 1
