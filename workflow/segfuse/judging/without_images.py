"""What predictions alone allow: the model of Dawid and Skene, on the teachers' softmax maps.

Each teacher has a confusion matrix. The matrices and the truth are estimated from one another.
"""

import numpy as np

from segfuse.arrays import softmax
from segfuse.judging import kinship
from segfuse.judging.sample import Sample
from segfuse.judging.trust import earned_trust
from segfuse.judging.verdict import Findings

ROUNDS = 10
PSEUDOCOUNT = 0.1


def compare_sample(sample: Sample) -> Findings:
    teachers, classes, _ = sample.softmax.shape
    kin = kinship.kinship(kinship.witness_distances(sample.labels, classes), kinship.BY_WITNESSES)
    shares = 1 / kin.sum(axis=1)
    votes = sample.softmax.reshape(teachers * classes, -1) / np.float32(255)

    # At first, a teacher counts by how far it agrees with the others beyond chance.
    accord = [
        kinship.covariances(sample.labels, witness, classes).trace(axis1=1, axis2=2)
        for witness in range(teachers)
    ]
    first = shares * (np.maximum(accord, 0) @ shares + 1e-3)
    belief = np.asarray(np.tensordot(first, sample.softmax, 1) + 1e-6, np.float32)
    belief /= belief.sum(axis=0)
    for _ in range(ROUNDS):
        counts = (belief @ votes.T).reshape(classes, teachers, classes) + PSEUDOCOUNT
        evidence = np.log(counts / counts.sum(axis=2, keepdims=True)) * shares[:, None]
        prior = np.log(belief.mean(axis=1, keepdims=True) + 1e-9)
        belief = softmax(np.asarray(evidence.reshape(classes, -1) @ votes + prior, np.float32))

    reference = belief.argmax(axis=0).astype(np.uint8)
    trust = earned_trust(sample.labels, reference, sample.has_class, kin)
    return Findings(belief, trust, None, None)
