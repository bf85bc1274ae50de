"""Students on CamVid, with `train` as the target and `val` for validation.

    python benchmarks/students.py DATA/camvid.yaml OUTPUT mobilenetv2|dinov2|objectives|rounds

Ground truth only scores, except for the student `oracle`.
"""

import subprocess
import sys
import time
from pathlib import Path

import yaml

BUDGET = {"steps": 200}
EXPERIMENTS = {
    "mobilenetv2": {},
    "dinov2": {"student": {"network": "dinov2"}},
    "objectives": {
        "student": BUDGET,
        "students": {
            "end": {"objective": "end"},
            "end2": {"objective": "end2"},
            "pixel": {"fusion": "pixel"},
            "weighted": {"fusion": "weighted"},
            "oracle": {"objective": "oracle"},
        },
    },
    "rounds": {"student": BUDGET, "rounds": 2},
}


def split_config(file):
    config, data = yaml.safe_load(file.read_text()), file.parent
    folders = config["target"]
    for name, part in [("target", "train"), ("validation", "val")]:
        config[name] = {key: str(data / folder / part) for key, folder in folders.items()}
    for teacher in config["teachers"].values():
        folder = data / teacher["predictions"]
        teacher["predictions"] = str(folder / "train")
        teacher["validation_predictions"] = str(folder / "val")
    config.pop("student", None)
    return config


def main(file, output, experiment):
    output = Path(output).resolve()
    output.mkdir(parents=True, exist_ok=True)
    config = split_config(Path(file).resolve()) | {"output": str(output)} | EXPERIMENTS[experiment]
    (written := output / f"{experiment}.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    start = time.perf_counter()
    subprocess.run(
        [Path(sys.executable).with_name("segfuse"), "run", written], cwd=output, check=True
    )
    print(f"{time.perf_counter() - start:.0f} seconds")


if __name__ == "__main__":
    main(*sys.argv[1:])
