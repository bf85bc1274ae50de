"""Section S2 of the paper's supplement, held against the fusion kernels."""

from fractions import Fraction

import numpy as np
from hypothesis import given

from definitions import area, claimed_areas, iou, overlap
from segfuse import fuse_channel, fuse_mean, fuse_pixel
from strategies import ensembles, generators, kernels

small_ensembles = ensembles(max_classes=5)


def ious(labels, truth, classes):
    return [iou(area(labels, c), area(truth, c)) for c in range(classes)]


def miou(labels, truth, classes):
    """Equation S4."""
    return sum(ious(labels, truth, classes)) / classes


def truth_near(labels, classes, random):
    """Each pixel follows some teacher, so that the IoUs are far from zero."""
    choice = random.integers(len(labels), size=(1, *labels.shape[1:]))
    return np.take_along_axis(labels, choice, 0)[0].clip(max=classes - 1)


def bounds(labels, policy, truth):
    """For each class: equation S7, the teacher's own IoU, and equation S6."""
    areas = claimed_areas(labels, policy)
    contested = overlap(areas)
    for c, claimed in enumerate(areas):
        true = area(truth, c)
        worst, best = claimed - (contested & true), claimed - (contested - true)
        yield iou(worst, true), iou(claimed, true), iou(best, true)


def remove_overlap(labels, policy, random):
    """At each contested pixel, all teachers but one abstain. Returns whether there was any."""
    contested = overlap(claimed_areas(labels, policy))
    for y, x in sorted(contested):
        labels[np.arange(len(labels)) != random.integers(len(labels)), y, x] = 255
    return bool(contested)


def test_the_counter_example_of_figure_s2():
    truth = np.array([[0, 0, 0]])
    right, says_c2, says_c3 = (0.5, 0.3, 0.2), (0.1, 0.8, 0.1), (0.1, 0.1, 0.8)
    by_teacher_and_pixel = [
        [right, says_c3, says_c2],
        [says_c2, right, says_c2],
        [says_c2, says_c3, right],
    ]
    softmax = np.array(by_teacher_and_pixel).transpose(0, 2, 1)[:, :, None]
    labels, alpha = softmax.argmax(1), Fraction(3, 10)

    assert all(ious(teacher, truth, 3)[0] == Fraction(1, 3) > alpha for teacher in labels)
    assert miou(fuse_mean(softmax), truth, 3) == 0
    assert miou(fuse_pixel(labels), truth, 3) == 0
    assert miou(fuse_channel(labels, [2, 2, 2]), truth, 3) == Fraction(1, 9) > 1 * alpha / 3


@given(small_ensembles, kernels, generators)
def test_s6_and_s7_bound_the_fused_iou(ensemble, kernel, random):
    labels, policy = ensemble
    truth = truth_near(labels, len(policy), random)
    fused = ious(fuse_channel(labels, policy, kernel), truth, len(policy))
    for reached, (lower, _, upper) in zip(fused, bounds(labels, policy, truth), strict=True):
        assert lower <= reached <= upper


@given(small_ensembles, kernels, generators)
def test_proposition_s1_without_overlap_the_bounds_meet(ensemble, kernel, random):
    labels, policy = ensemble
    truth = truth_near(labels, len(policy), random)
    remove_overlap(labels, policy, random)
    fused = ious(fuse_channel(labels, policy, kernel), truth, len(policy))
    assert list(bounds(labels, policy, truth)) == [(reached,) * 3 for reached in fused]


def test_the_converse_of_proposition_s1_fails():
    """Two classes that are never right overlap, and still all bounds meet."""
    labels, policy, truth = np.array([[[0, 2]], [[1, 2]]]), [0, 1, 0], np.array([[2, 2]])
    assert overlap(claimed_areas(labels, policy)) == {(0, 0)}
    fused = ious(fuse_channel(labels, policy), truth, 3)
    assert fused == [0, 0, Fraction(1, 2)]
    assert list(bounds(labels, policy, truth)) == [(reached,) * 3 for reached in fused]


@given(small_ensembles, kernels, generators)
def test_proposition_1_any_policy_keeps_what_all_teachers_reach(ensemble, kernel, random):
    labels, policy = ensemble
    classes = len(policy)
    truth = truth_near(labels, classes, random)
    remove_overlap(labels, policy, random)
    weakest = np.min([ious(teacher, truth, classes) for teacher in labels], axis=0)
    reached = miou(fuse_channel(labels, policy, kernel), truth, classes)
    for alpha in weakest:
        assert reached >= sum(weakest >= alpha) * alpha / classes


@given(small_ensembles, kernels, generators)
def test_proposition_2_the_optimal_policy_matches_every_teacher(ensemble, kernel, random):
    labels, classes = ensemble[0], len(ensemble[1])
    truth = truth_near(labels, classes, random)
    while True:  # abstaining changes the IoUs, and so maybe the optimal policy
        policy = np.argmax([ious(teacher, truth, classes) for teacher in labels], axis=0)
        if not remove_overlap(labels, policy, random):
            break
    reached = miou(fuse_channel(labels, policy, kernel), truth, classes)
    assert all(reached >= miou(teacher, truth, classes) for teacher in labels)
