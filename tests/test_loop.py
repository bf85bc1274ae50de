"""What the training loop promises: resuming, whole batches, early stopping and loud failures."""

import multiprocessing
import os
import pty
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from learning import begun, course, curve, learn
from projects import CLASSES, NAMES, read, save
from segfuse.data.images import Frame
from segfuse.data.masks import MaskFolder
from segfuse.errors import SegfuseError
from segfuse.networks.segmenter import load_segmenter
from segfuse.scoring.iou import class_mean, iou
from segfuse.training import loop
from segfuse.training.agreement import agreement, has_collapsed
from segfuse.training.objectives.labels import CrossEntropy
from segfuse.training.step import find_gradient, shares
from segfuse.training.team import Team
from watching import read_screen

on_the_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU adds in any order")
STATEFUL = {"network": "deeplabv3plus-mobilenetv2", "class_balance": "released", "dropout": True}


def contradiction(project):
    """A yardstick by which learning more makes the score worse."""
    for name in NAMES:
        save(project / f"wrong/{name}.png", (read(project / f"truth/{name}.png") + 1) % 3)
    return MaskFolder(project / "wrong", CLASSES)


def spoil_gradients(monkeypatch, calls):
    """Those calls of the loss have a finite value, and a gradient that is not."""
    loss, count = CrossEntropy.loss, iter(range(1000))

    def spoilt(self, segmenter, part):
        result = loss(self, segmenter, part)
        if next(count) in calls:
            result.total.register_hook(lambda gradient: gradient * torch.inf)
        return result

    monkeypatch.setattr(CrossEntropy, "loss", spoilt)


@on_the_cpu
@pytest.mark.usefixtures("two_threads")
def test_a_killed_training_ends_with_the_same_weights(project, caplog):
    settings = STATEFUL | {"steps": 12, "early_stopping": True, "patience": 20, "save_every": 0}
    whole, killed = (course(project, output, **settings) for output in ("whole", "killed"))
    loop.train(whole)
    process = multiprocessing.get_context("spawn").Process(target=loop.train, args=[killed])
    process.start()
    while process.is_alive() and not (
        killed.state.exists() and curve(project, "step", "killed")[4:]
    ):
        time.sleep(0.02)
    process.kill()
    process.join()
    assert not killed.checkpoint.exists()
    with caplog.at_level("INFO", "segfuse"):
        loop.train(killed)
    assert "Resuming after step" in caplog.text
    assert killed.checkpoint.read_bytes() == whole.checkpoint.read_bytes()
    assert curve(project, "loss", "killed") == curve(project, "loss", "whole")
    assert not killed.state.exists()

    events = EventAccumulator(str(project / "killed/curves/it")).Reload().Scalars("loss")
    assert [event.step for event in events] == list(range(1, 13))
    assert [event.value for event in events] == pytest.approx(curve(project, "loss", "whole"), 1e-5)


@pytest.mark.parametrize("damage", [lambda b: b[:-99], lambda b: b[:9999] + b"0000" + b[10003:]])
def test_a_damaged_state_starts_anew(project, caplog, damage):
    planned = course(project, save_every=0)
    loop.Training(planned, Team()).run(None)
    planned.state.write_bytes(damage(planned.state.read_bytes()))
    loop.train(planned)
    assert "damaged" in caplog.text
    assert curve(project, "step") == [1, 2, 3]


@on_the_cpu
@pytest.mark.usefixtures("one_thread")
def test_two_processes_do_what_two_passes_do(project):
    settings = STATEFUL | {"steps": 2, "batch": 5, "optimiser": "sgd", "precision": "full"}
    team = learn(project, output="team", devices=2, early_stopping=False, **settings)
    alone = learn(project, output="alone", accumulate=2, **settings)
    assert curve(project, "loss", "team") == pytest.approx(curve(project, "loss", "alone"), 1e-3)
    start = loop.Training(course(project, **settings), Team()).segmenter
    a, b, c = (torch.cat([p.flatten() for p in s.parameters()]) for s in (team, alone, start))
    assert (a - b).norm() < 1e-3 * (b - c).norm()


@on_the_cpu
def test_two_processes_resume_and_stop_early_together(project):
    """They take over from a single process."""
    settings = {"steps": 40, "batch": 4, "early_stopping": True, "patience": 2, "save_every": 0}
    planned = course(project, devices=2, **settings)
    planned = replace(planned, yardstick=contradiction(project))
    alone = replace(planned, recipe=course(project, accumulate=2, **settings).recipe)
    first = loop.Training(alone, Team())
    first.rounds = [range(1)]
    first.run(None)
    loop.train(planned)
    assert curve(project, "loss")[0] == pytest.approx(first.history.first_loss)
    assert curve(project, "epoch")[0] == pytest.approx(first.history.points[0].epoch)
    assert curve(project, "seconds")[0] == pytest.approx(first.history.seconds)
    assert 1 < curve(project, "step")[-1] < 40


def test_the_parts_of_a_batch_give_the_gradient_of_the_whole(project):
    """The parts differ in size, and in how many pixels they have labelled."""
    save(project / "truth/top.png", np.full((32, 40), 255))
    found = []
    for accumulate in (1, 3):
        planned = course(project, batch=7, accumulate=accumulate, precision="full")
        it = loop.Training(planned, Team())
        it.segmenter.eval()  # batch norm would see other images
        (share,) = shares(begun(it.objective), range(3, 4), it.team)
        assert sum(len(images) for images, _ in share.values()) == 7
        loss, _ = find_gradient(it.segmenter, it.objective, share, it.team)
        gradients = [p.grad.flatten() for p in it.segmenter.parameters() if p.grad is not None]
        found.append((loss, torch.cat(gradients)))
    assert found[0][0] == pytest.approx(found[1][0], 1e-5)
    assert (found[0][1] - found[1][1]).norm() < 1e-3 * found[0][1].norm()


def test_early_stopping_keeps_the_best_by_its_yardstick(project):
    planned = course(project, steps=60, early_stopping=True, patience=3)
    planned = replace(planned, yardstick=contradiction(project))
    loop.train(planned)
    scores = curve(project, "held_back_miou")
    assert curve(project, "step")[-1] < 60
    assert scores[-4] == max(scores) > max(scores[-3:])
    _, held_back = planned.recipe.hold_back(planned.frames)
    counts = agreement(load_segmenter(planned.checkpoint), held_back, planned.yardstick)
    assert class_mean(iou(counts)) == pytest.approx(max(scores), abs=1e-3)


def test_awkward_data_does_no_harm(project):
    """Most batches have no labelled pixel, sizes are mixed, and five images leave one over."""
    for path in (project / "truth").glob("*/*.png"):
        save(path, np.full(Frame("", path).shape, 255))
    classes = (*CLASSES, "unicorn")
    trained = learn(
        project, network="deeplabv3plus-mobilenetv2", classes=classes, epochs=4, rare_crops=0
    )
    assert all(value.isfinite().all() for value in trained.state_dict().values())
    assert len(curve(project, "loss")) == 4 < len(curve(project, "step"))
    save(project / "truth/top.png", np.full((32, 40), 255))
    with pytest.raises(SegfuseError, match="no labelled pixel"):
        learn(project)


def test_a_gradient_that_is_not_finite_is_skipped(project, monkeypatch, caplog):
    spoil_gradients(monkeypatch, [1, 3])
    assert all(value.isfinite().all() for value in learn(project, steps=5).state_dict().values())
    assert curve(project, "skipped_steps") == [0, 1, 1, 2, 2]
    assert "Skipped 2 steps" in caplog.text


@pytest.mark.parametrize("calls", [range(2, 99), range(0, 99, 2)])
def test_many_such_gradients_fail_the_run(project, monkeypatch, calls):
    spoil_gradients(monkeypatch, calls)
    with pytest.raises(SegfuseError, match="gradients were not finite"):
        learn(project, steps=30)


@pytest.mark.parametrize("rate", [1e30, 10])
def test_a_run_that_diverges_fails(project, rate):
    planned = course(project, learning_rate=rate, steps=10)
    with pytest.raises(SegfuseError, match="diverged"):
        loop.train(planned)
    assert not planned.checkpoint.exists()


def test_a_network_that_sees_one_class_everywhere_fails(project, monkeypatch):
    monkeypatch.setattr(loop, "FEWEST_STEPS_TO_LEARN", 1)
    training = loop.Training(course(project), Team())
    begun(training.objective)
    training.segmenter.network.head.conv2d_list[0].bias.data[1] = 1e3
    with pytest.raises(SegfuseError, match="one class everywhere"):
        training.finish()
    assert has_collapsed(np.array([[5000, 3, 0], [4000, 9, 0]]))
    assert not has_collapsed(np.array([[9500, 3, 0], [400, 9, 0]]))


def test_a_terminal_gets_a_bar_with_the_time_left(project, monkeypatch):
    reader, writer = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("segfuse.progress.SECONDS_BETWEEN_FRAMES", 0)
    with os.fdopen(writer, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", terminal)
        learn(project)
    shown = read_screen(reader)
    assert all(part in shown for part in ["3 of 3 steps", "steps/s", "0:00:00 left", "loss", "━"])
