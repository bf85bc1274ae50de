"""The judged consensus: the judge learns from the teachers, and they are weighed by the judge.

The judge sees the images and none of the teachers' habits. Its penalty is so strong that it can
learn what a class looks like, but not the places where the teachers get it wrong.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from segfuse.arrays import UNLABELLED, Floats, Labels, softmax
from segfuse.fusion.weighted import weighted_scores
from segfuse.judging import kinship
from segfuse.judging.calibration import calibrated
from segfuse.judging.classifier import Classifier
from segfuse.judging.components import Components, find_components
from segfuse.judging.features import Features
from segfuse.judging.judge import Judge, opinion_of
from segfuse.judging.sample import Sample
from segfuse.judging.trust import FEWEST_PIXELS, agreement, earned_trust, overall
from segfuse.judging.verdict import Findings
from segfuse.parallel import parallel_map
from segfuse.scoring.certainty import mean_certainty
from segfuse.scoring.iou import PerClass

ROUNDS, STEPS = 4, 12
PENALTY, BALANCE = 5.0, 0.8
COPY = 0.003  # the distance below which a teacher is no second opinion
MODESTY = 4
PROBE_PENALTY, PROBE_STEPS = 0.01, 30


def judge_sample(sample: Sample, features: Features) -> Findings:
    # NumPy and SciPy each bring a pool of threads, and the two spin against each other.
    with threadpool_limits(1, "blas"):
        return _judge(sample, find_components(features, sample))


def _judge(sample: Sample, components: Components) -> Findings:
    labels, has_class = sample.labels, sample.has_class
    classes = has_class.shape[1]
    distances = kinship.feature_distances(labels, components, classes)
    kin = kinship.kinship(distances, kinship.BY_FEATURES)

    trust = kinship.share_votes(has_class.astype(np.float32), kin)
    scores = weighted_scores(labels, sample.softmax, trust)
    classifier = Classifier(components, classes, PENALTY, BALANCE)
    for _ in range(ROUNDS):
        classifier.fit(sample.corrected(_argmax(scores)), STEPS)
        logits, knows = classifier.logits(), classifier.counts >= FEWEST_PIXELS
        reference = sample.corrected(_argmax(np.where(knows[:, None], logits, -np.inf)))
        trust = earned_trust(labels, reference, has_class, kin)
        say = _say(sample, reference, distances)
        scores = weighted_scores(labels, sample.softmax, trust, opinion_of(logits, knows, say))

    weights = classifier.weights @ components.basis.T
    judge = Judge(weights, classifier.bias - weights @ components.centre, knows, say)
    belief = calibrated(_belief(scores), sample.known)
    return Findings(belief, trust, judge, _probe(sample, components))


def _belief(scores: Floats) -> Floats:
    belief = scores * np.sqrt(scores)  # a sum of soft votes is less sure than it has reason to be
    shares = (belief / belief.sum(axis=0)).mean(axis=1, keepdims=True)
    # The judge's lean to rare classes flatters teachers that call them too often. The votes do not
    # lean, so only half is undone.
    belief *= (shares + 1e-4) ** np.float32(BALANCE / 2)
    return np.asarray(belief / belief.sum(axis=0))


def _say(sample: Sample, reference: Labels, distances: Floats) -> float:
    """Full, unless the best teacher agrees better with another teacher than with the judge.

    Then the teachers are finer than the judge, or the backbone does not know such images.
    """
    labels, has_class = sample.labels, sample.has_class
    standing = overall(agreement(labels, reference, has_class.shape[1]), has_class)
    best = standing.argmax()
    table = agreement(labels, labels[best], has_class.shape[1])
    peers = overall(table, has_class)[distances[best] > COPY]
    rival = max(peers.max(), 1e-3) if peers.size else 1
    return float(min(1, standing[best] / rival) ** MODESTY)


def _probe(sample: Sample, components: Components) -> Floats:
    """Algorithm S1, with a linear student for each teacher. The first fifth is held back."""
    held_back = slice(sample.known.size // 5 + 1)
    classes = sample.has_class.shape[1]

    def certainty(own: Labels) -> PerClass:
        own[held_back] = UNLABELLED
        student = Classifier(components, classes, PROBE_PENALTY, balance=0)
        student.fit(own, PROBE_STEPS)
        return mean_certainty([softmax(student.logits(held_back))], classes)

    return np.array(list(parallel_map(certainty, sample.labels.copy())), np.float32)


def _argmax(scores: Floats) -> Labels:
    return np.asarray(scores.argmax(axis=0), np.uint8)
