"""What a fusion method or a policy needs, besides the teachers' label maps."""

from enum import Flag, auto


class Need(Flag):
    NOTHING = 0
    POLICY = auto()
    SOFTMAX = auto()
    VERDICT = auto()
    FEATURES = auto()
    """Of every image, where a verdict takes only those of a sample."""
    CERTAINTY = auto()
    TRUTH = auto()
