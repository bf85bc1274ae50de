"""Drawing and fetching what a run starts from."""

import json
from pathlib import Path

from segfuse.data import scenes
from segfuse.data.images import encode_image
from segfuse.data.masks import encode_mask
from segfuse.networks import hub
from segfuse.pipeline.run import SCENES, Run
from segfuse.storage.atomic import write_atomically


def draw_scenes(run: Run, split: str) -> list[Path]:
    folder, names = f"{SCENES}/{split}", []
    for index in range(run.config.splits[split].scenes or 0):
        image, labels = scenes.draw_scene(split, index)
        for kind, content in (
            ("images", encode_image(image)),
            ("labels", encode_mask(labels, run.classes)),
        ):
            names.append(f"{folder}/{kind}/{index:05}.png")
            run.outputs.write(names[-1], content)
    run.outputs.withdraw_others(folder, names)
    return [run.output / name for name in names]


def download_weights(run: Run, repository: str) -> list[Path]:
    # A copy, because compute nodes may see neither the hub nor its cache.
    copy = run.downloaded(repository)
    listing = copy / ".files"  # written last, so it tells a whole copy from a part
    names = json.loads(listing.read_bytes()) if listing.exists() else []
    if not (names and all((copy / name).exists() for name in names)):
        folder = hub.download_model(repository)
        names = [file.name for file in (*folder.glob("*.json"), *hub.weight_files(folder))]
        for name in names:
            write_atomically(copy / name, (folder / name).read_bytes())
        write_atomically(listing, json.dumps(names).encode())
    return [copy / name for name in names]
