"""What the judging leaves for the policies and for weighted fusion."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segfuse.arrays import Floats, Labels
from segfuse.judging.judge import Judge


class Findings(NamedTuple):
    belief: Floats
    """(C, N): how likely each class is at each pixel of the sample."""
    trust: Floats
    """(T, C): the weight of each teacher in each class."""
    judge: Judge | None
    certainty: Floats | None
    """(T, C): the results of the linear probes. Like the judge, they need the images."""


@dataclass(frozen=True)
class Verdict:
    key: str
    teachers: list[str]
    """The names for the rows. They are in the order of their content, which `key` covers."""
    labels: Labels
    support: NDArray[np.uint8]
    findings: Findings

    def to_bytes(self) -> bytes:
        belief, trust, judge, certainty = self.findings
        assert judge is not None
        arrays: dict[str, Any] = {"belief": belief, "trust": trust, "certainty": certainty}
        arrays |= {"key": self.key, "labels": self.labels, "support": self.support}
        np.savez(file := BytesIO(), **arrays, **judge._asdict())
        return file.getvalue()


def read_verdict(file: Path, teachers: list[str]) -> Verdict:
    with np.load(file) as stored:
        judge = Judge(stored["weights"], stored["bias"], stored["knows"], float(stored["say"]))
        findings = Findings(stored["belief"], stored["trust"], judge, stored["certainty"])
        return Verdict(str(stored["key"]), teachers, stored["labels"], stored["support"], findings)
