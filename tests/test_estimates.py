"""The arithmetic of `auto` and `weighted`, against literal definitions."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings

import definitions
from segfuse.fusion.weighted import fuse_weighted
from segfuse.judging.verdict import Findings, Verdict
from segfuse.policies.estimate import Estimator
from strategies import ensembles, generators


def estimator(labels, truth, classes):
    """Whose sample is all of the pixels, and whose belief is the truth."""
    support = [
        [
            (own[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] == own[y, x]).sum()
            for y, x in definitions.pixels(labels)
        ]
        for own in labels
    ]
    belief = (truth.ravel() == np.arange(classes)[:, None]).astype(np.float32)
    flat, findings = labels.reshape(len(labels), -1), Findings(belief, None, None, None)
    return Estimator(Verdict("", [], flat, np.array(support, np.uint8), findings))


def true_iou(labels, policy, truth):
    fused = definitions.channel(labels, policy, 3)
    return [
        100 * float(definitions.iou(definitions.area(fused, c), definitions.area(truth, c)))
        if (labels == c).any()
        else np.nan
        for c in range(len(policy))
    ]


@settings(max_examples=40)
@given(ensembles(max_classes=5), generators)
def test_a_belief_that_is_the_truth_gives_the_true_iou(ensemble, random):
    labels, policy = ensemble
    truth = labels[random.integers(len(labels))].clip(max=len(policy) - 1)
    estimate = estimator(labels, truth, len(policy)).iou(np.array(policy))
    assert estimate == pytest.approx(true_iou(labels, policy, truth), nan_ok=True)


@settings(max_examples=40)
@given(ensembles(max_classes=5), generators)
def test_the_search_ends_where_no_neighbour_is_better(ensemble, random):
    labels, policy = ensemble
    classes = len(policy)
    judged = estimator(labels, labels[-1].clip(max=classes - 1), classes)
    has_class = random.random((len(labels), classes)) < 0.7
    has_class[policy, range(classes)] = True

    found = judged.improve(np.array(policy), has_class)
    assert has_class[found, range(classes)].all()
    neighbours = [np.where(np.arange(classes) == c, t, found) for t, c in np.argwhere(has_class)]
    for other in [np.array(policy), *neighbours]:
        assert np.nansum(judged.iou(other)) <= np.nansum(judged.iou(found)) + 0.01


def test_weighted_enlarges_small_maps_of_any_size():
    random = np.random.default_rng(0)
    labels, trust = random.integers(3, size=(4, 12, 12), dtype=np.uint8), random.random((4, 3), "f")
    sides = {0: 3, 1: 12, 2: 3, 3: 4}
    softmax = {t: random.integers(256, size=(3, n, n), dtype=np.uint8) for t, n in sides.items()}
    large = np.array([[cv2.resize(own / 255, (12, 12)) for own in softmax[t]] for t in sides])
    votes = 0.25 * (labels[:, None] == np.arange(3)[:, None, None]) + 0.75 * large
    expected = (trust[..., None, None] * (votes + 0.005)).sum(0).argmax(0)
    assert (fuse_weighted(labels, softmax, trust, np.ones((3, 12, 12), "B"), 0) == expected).all()


@given(ensembles(max_classes=6), generators)
def test_weighted_is_its_formula(ensemble, random):
    labels, classes = np.tile(ensemble[0], (1, 3, 3)), len(ensemble[1])  # past one block
    having = np.flatnonzero(random.random(len(labels)) < 0.5).tolist()
    softmax = random.integers(256, size=(len(having), classes, *labels.shape[1:]), dtype=np.uint8)
    opinion = random.integers(1, 256, softmax.shape[1:], np.uint8)
    trust, least = random.random((len(labels), classes), np.float32), random.choice([0, 0.5])

    votes = (labels[:, None] == np.arange(classes)[:, None, None]).astype(float)
    votes[having] = 0.25 * votes[having] + 0.75 * softmax / 255
    scores = opinion * (trust[..., None, None] * (votes + 0.005)).sum(0)
    shares = scores / scores.sum(0)

    fused = fuse_weighted(labels, dict(zip(having, softmax, strict=True)), trust, opinion, least)
    is_labelled, is_silent = fused != 255, (labels == 255).all(0)
    assert not is_labelled[is_silent].any()
    assert (shares.max(0)[~is_labelled & ~is_silent] < least + 1e-5).all()
    chosen = np.take_along_axis(shares, fused.clip(max=classes - 1)[None], 0)[0]
    assert (chosen > np.maximum(shares.max(0), least) - 1e-5)[is_labelled].all()
