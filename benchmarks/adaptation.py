"""examples/adaptation.yaml from nothing, once per seed, and its mIoUs on the validation split.

python benchmarks/adaptation.py OUTPUT [SEED...]
"""

import csv
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import yaml

EXAMPLE = Path(__file__).parents[1] / "examples/adaptation.yaml"


def run(folder, seed):
    """A `start` that is written in place takes the seed of its teacher."""
    config = yaml.safe_load(EXAMPLE.read_text()) | {"output": "results"}
    for recipe in [*config["teachers"].values(), config["student"]]:
        recipe["seed"] = seed
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    start = time.perf_counter()
    segfuse = Path(sys.executable).with_name("segfuse")
    subprocess.run([segfuse, "run", "config.yaml"], cwd=folder, check=True, stdout=sys.stderr)
    minutes = (time.perf_counter() - start) / 60
    with (folder / "results/scores.csv").open() as file:
        means = [row for row in csv.DictReader(file) if row["class"] == "mean"]
    return {f"{row['name']}, {row['split']}": float(row["iou"]) for row in means} | {
        "minutes": minutes
    }


def main(output, *seeds):
    rows = defaultdict(list)
    for seed in seeds or (0, 1, 2):
        for name, value in run(Path(output) / f"seed-{seed}", int(seed)).items():
            rows[name].append(value)
    for name, values in rows.items():
        print(f"{name:26}", *(f"{value:6.1f}" for value in values), f"  mean {fmean(values):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
