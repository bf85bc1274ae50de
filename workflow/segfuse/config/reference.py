"""Prints docs/config.md."""

import json
from typing import NamedTuple

from segfuse.config.cluster import ClusterSettings
from segfuse.config.fusion import FusionSettings
from segfuse.config.keys import REQUIRED, Key, keys_of
from segfuse.config.schema import Config
from segfuse.config.sections import TEACHER_KINDS, Split
from segfuse.config.students import FurtherStudent, StudentSettings
from segfuse.judging.settings import JudgeSettings
from segfuse.networks.procedure import Procedure
from segfuse.settings import Settings
from segfuse.teachers.kinds.common import GivenNetwork, GivenTeacher
from segfuse.training.methods.settings import METHODS, TrainedSettings
from segfuse.training.recipe import ProbeRecipe, Recipe

INTRO = """\
<!-- Written by `make docs`. Edit the fields' docstrings, or segfuse/config/reference.py. -->

# Config

A config is one YAML file. It is checked in full before any job starts, and an unknown key is \
refused with the nearest known one.

```yaml
classes: cityscapes
target:
  images: leftImg8bit/train
  labels: gtFine/train
teachers:
  first: {predictions: preds/first}
  second: {predictions: preds/second}
```

Relative paths start at the folder of the file. `--config key=value` overrides a key, and paths \
given that way start at the current folder:

```sh
segfuse run my.yaml --config output=trial student=null 'fusion={method: pixel}'
```

Letter case does not matter in keys, or where a value names a class, teacher, method or network. \
A key given twice is refused.

An editor with the YAML language server completes and checks keys and values if the file's first \
line has the path of [the schema](../workflow/segfuse/config/schema.json). The schema knows names \
only in lower case, and leaves files and most rules between keys to `segfuse check`.

```yaml
# yaml-language-server: $schema=workflow/segfuse/config/schema.json
```"""

COMPARING = """\
Each entry of `compare` gets rows in `scores.csv`, and writes no labels. It needs `target.labels`. \
An entry is the name of a method, a policy or a preset, or keys as under `fusion`. It starts from \
the defaults, not from `fusion`, and all entries share one cache and one judge.

```yaml
compare: [pixel, mean, weighted, agreement, oracle, released]
```

```yaml
compare:
  filled: {fill: true}
  narrow: {policy: oracle, kernel: 5}
```"""


class Section(NamedTuple):
    heading: str
    intro: str
    settings: type[Settings] = Settings
    base: type[Settings] = Settings
    """Its keys stand in another section, and are repeated only where they differ."""
    first: tuple[str, ...] = ()
    """With the required keys, those that lead the table."""

    @property
    def keys(self) -> list[Key]:
        inherited = keys_of(self.base)
        added = [key for key in keys_of(self.settings) if key not in inherited]
        return sorted(added, key=lambda it: (it.default is not REQUIRED, it.name not in self.first))


def _network(kind: str, heading: str, first: tuple[str, ...] = ()) -> Section:
    intro = f"A teacher with [`{kind}`](teachers.md#{heading.lower()}) also takes the keys of "
    intro += "[inference](#inference)."
    return Section(f"### {heading}", intro, TEACHER_KINDS[kind], GivenNetwork, first)


def _method(name: str, heading: str, anchor: str, base: str = "source_only") -> Section:
    others = "a [trained teacher](#trained-teachers)" if base == "source_only" else f"`{base}`"
    intro = f"[`train: {name}`](adaptation.md#{anchor}) takes the keys of {others}, and these."
    return Section(f"### {heading}", intro, METHODS[name], METHODS[base])


SECTIONS = [
    Section("## Top level", "", Config),
    Section(
        "## Images and labels",
        "`target`, `validation`, `calibration` and `source` take these keys. "
        "[Your data](your-data.md) says how the files are laid out.",
        Split,
    ),
    Section(
        "## Teachers",
        "One key tells the kind of a [teacher](teachers.md): `checkpoint`, `model`, `factory`, "
        "`predictions` or [`train`](#trained-teachers). These are for every kind but `train`.",
        GivenTeacher,
    ),
    _network("checkpoint", "Checkpoints", first=("network",)),
    _network("model", "Models"),
    _network("factory", "Factories"),
    Section(
        "### Inference",
        "For `checkpoint`, `model` and `factory`. A checkpoint's [network](teachers.md#networks) "
        "and some [models](teachers.md#models) have defaults of their own.",
        Procedure,
    ),
    Section(
        "### Predictions",
        "For a teacher whose [outputs are files](teachers.md#predictions).",
        TEACHER_KINDS["predictions"],
        GivenTeacher,
        first=("validation_predictions", "calibration_predictions"),
    ),
    Section(
        "## Fusion",
        "The keys of `fusion`. [Fusion](fusion.md) explains the methods and policies.",
        FusionSettings,
        first=("method", "policy"),
    ),
    Section("### Comparing", COMPARING),
    Section("## The judge", "The keys of [`judge`](judge.md).", JudgeSettings),
    Section(
        "## Training",
        "Students, probes and trained teachers share these [settings](training.md).",
        Recipe,
    ),
    Section(
        "### Students",
        "`student` takes the keys of [training](#training), and these.",
        StudentSettings,
        Recipe,
    ),
    Section(
        "### Further students",
        "An entry of [`students`](experiments.md#several-students) also takes this key.",
        FurtherStudent,
        StudentSettings,
    ),
    Section(
        "### Probes",
        "`probe` takes the keys of [training](#training), and these. It defaults to 5 epochs.",
        ProbeRecipe,
        Recipe,
    ),
    Section(
        "## Trained teachers",
        "A teacher with [`train`](adaptation.md) takes the keys of [training](#training), and "
        "these. `source_only` has no others.",
        TrainedSettings,
        Recipe,
    ),
    _method("adaptsegnet", "AdaptSegNet", "adaptsegnet"),
    _method("cbst", "CBST", "cbst-and-mrkld"),
    _method("mrkld", "MRKLD", "cbst-and-mrkld", base="cbst"),
    _method("mrnet", "MRNet", "r-mrnet"),
    _method("rmrnet", "R-MRNet", "r-mrnet"),
    _method("dacs", "DACS", "dacs"),
    Section(
        "## Cluster", "The keys of `cluster`, for [SLURM](clusters.md#slurm).", ClusterSettings
    ),
]


def _row(key: Key) -> str:
    if key.default is REQUIRED:
        return f"| `{key.name}` | required | {key.meaning} |"
    default = key.default if isinstance(key.default, str) else json.dumps(key.default)
    return f"| `{key.name}` | `{default}` | {key.meaning} |"


def _table(keys: list[Key]) -> str:
    header = ["| Key | Default | Meaning |", "| --- | --- | --- |"]
    return "\n".join([*header, *map(_row, keys)]) if keys else ""


def reference() -> str:
    parts = [part for it in SECTIONS for part in (it.heading, it.intro, _table(it.keys)) if part]
    return "\n\n".join([INTRO, *parts]) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
