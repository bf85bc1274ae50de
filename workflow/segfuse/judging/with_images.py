"""The judged consensus: the judge learns from the teachers, and they are weighed by the judge.

The judge sees the images and none of the teachers' habits. Its penalty is so strong that it can
learn what a class looks like, but not the places where the teachers get it wrong.
"""

import numpy as np
import torch

from segfuse.arrays import UNLABELLED, Floats, Labels
from segfuse.fusion.weighted import weighted_scores
from segfuse.judging import kinship
from segfuse.judging.calibration import calibrated
from segfuse.judging.classifier import Classifier
from segfuse.judging.components import Components, find_components
from segfuse.judging.features import Features
from segfuse.judging.judge import Judge, opinion_of
from segfuse.judging.sample import Sample
from segfuse.judging.trust import agreement, earned_trust, overall
from segfuse.judging.verdict import Findings
from segfuse.scoring.certainty import mean_certainty

ROUNDS, STEPS = 4, 12
PENALTY, BALANCE = 5.0, 0.8
FEWEST_PIXELS = 10  # of a class, for the judge to have an opinion of it
COPY = 0.003  # the distance below which a teacher is no second opinion
MODESTY = 4
PROBE_PENALTY, PROBE_STEPS = 0.01, 30


def judge_sample(sample: Sample, features: Features) -> Findings:
    labels, has_class = sample.labels, sample.has_class
    classes = has_class.shape[1]
    components = find_components(features, sample)
    distances = kinship.feature_distances(labels, components, classes)
    kin = kinship.kinship(distances, kinship.BY_FEATURES)

    trust = kinship.share_votes(has_class.astype(np.float32), kin)
    scores = weighted_scores(labels, sample.softmax, trust)
    classifier = Classifier(components, classes, PENALTY, BALANCE)
    for _ in range(ROUNDS):
        classifier.fit(sample.corrected(_argmax(scores)), STEPS)
        logits, knows = classifier.logits(), classifier.counts >= FEWEST_PIXELS
        table = agreement(labels, sample.corrected(_argmax(logits)), classes)
        trust = earned_trust(table, has_class, kin)
        say = _say(sample, overall(table, has_class), distances)
        scores = weighted_scores(labels, sample.softmax, trust, opinion_of(logits, knows, say))

    weights = classifier.weights @ components.basis.T
    judge = Judge(weights, classifier.bias - weights @ components.centre, knows, say)
    belief = calibrated(_belief(scores), sample.known)
    return Findings(belief, trust, judge, _probe(sample, components))


def _belief(scores: Floats) -> Floats:
    belief = scores**2  # a sum of soft votes is less sure than it has reason to be
    shares = (belief / belief.sum(axis=0)).mean(axis=1, keepdims=True)
    # The judge leans to rare classes, which would flatter teachers that call them too often.
    belief *= (shares + 1e-4) ** np.float32(BALANCE / 2)
    return np.asarray(belief / belief.sum(axis=0))


def _say(sample: Sample, standing: Floats, distances: Floats) -> float:
    """Full, unless the best teacher agrees better with another teacher than with the judge.

    Then the teachers are finer than the judge, or the backbone does not know such images.
    """
    best = standing.argmax()
    table = agreement(sample.labels, sample.labels[best], sample.has_class.shape[1])
    peers = overall(table, sample.has_class)[distances[best] > COPY]
    rival = max(peers.max(), 1e-3) if peers.size else 1
    return float(min(1, standing[best] / rival) ** MODESTY)


def _probe(sample: Sample, components: Components) -> Floats:
    """Algorithm S1, with a linear student for each teacher. The first fifth is held back."""
    is_held_back = np.arange(sample.known.size) < sample.known.size / 5
    classes, table = sample.has_class.shape[1], []
    for own in sample.labels:
        student = Classifier(components, classes, PROBE_PENALTY, balance=0)
        student.fit(np.where(is_held_back, np.uint8(UNLABELLED), own), PROBE_STEPS)
        softmax = torch.from_numpy(student.logits()[:, is_held_back]).softmax(0)
        table.append(mean_certainty([softmax], classes))
    return np.array(table, np.float32)


def _argmax(scores: Floats) -> Labels:
    return np.asarray(scores.argmax(axis=0), np.uint8)
