"""What the page shows, and filling the template with it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from segfuse.data.classes import Classes, palette
from segfuse.policies.evidence import Policy
from segfuse.report import pictures
from segfuse.report.charts import Chart
from segfuse.report.grounds import Grounds
from segfuse.report.published import Published
from segfuse.report.tables import Table

FILE_NAME = "report.html"
KEY_IN_BACKTICKS = re.compile(r"(?<= )`([\w: ]+)`")
# With the pictures' own budget, these keep the page under 10 MB.
LIMITS = {"cells": 12_000, "rows": 300, "charts": 60, "alerts": 20, "name": 80, "text": 50_000}


@dataclass(frozen=True)
class Page:
    facts: Mapping[str, str]
    alerts: Sequence[str]
    classes: Classes
    policy: Policy
    grounds: Grounds
    candidates: Table
    strips: Sequence[pictures.Encoded]
    shares: Table
    labels_counted: int | None
    """The number of images behind the shares of the labels, if that is a sample."""
    overlap: Table | None
    scores: Sequence[Published]
    charts: Sequence[Chart]
    stages: Table
    weights: Table
    versions: Table
    config: str

    def html(self) -> bytes:
        import jinja2

        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        colours = palette(self.classes)
        legend = {it: f"#{colours[3 * n : 3 * n + 3].hex()}" for n, it in enumerate(self.classes)}
        environment.globals |= {"most": LIMITS, "pictures": pictures, "legend": legend}
        environment.globals["split_at_keys"] = KEY_IN_BACKTICKS.split
        text = environment.get_template("page.html").render(vars(self))
        return text.encode(errors="replace")  # a file's name may be in no encoding
