"""Small trees in the layouts in which Cityscapes, GTA5 and SYNTHIA unpack."""

import cv2
import numpy as np
from cityscapesscripts.helpers.labels import id2label
from PIL import Image

from projects import save

COLOURS = np.array([id2label[each].color for each in range(34)], np.uint8)
SYNTHIA_IDS = {0: 0, 7: 3, 11: 2, 23: 1, 26: 8}  # void, road, building, sky and car


def save_gta5(path, ids):
    mask = Image.fromarray(np.array(ids, np.uint8))
    mask.putpalette(COLOURS.tobytes())
    path.parent.mkdir(parents=True, exist_ok=True)
    mask.save(path)


def save_synthia(path, ids):
    path.parent.mkdir(parents=True, exist_ok=True)
    red = np.array(ids, np.uint16)
    cv2.imwrite(str(path), np.dstack([0 * red, red + 700, red]))  # OpenCV's order is BGR


def unpack(data):
    random = np.random.default_rng(0)

    def label_ids(rows, columns):
        return random.choice([*SYNTHIA_IDS], (rows, columns)).repeat(8, 0).repeat(8, 1)

    for split, cities in {"train": ["aachen", "bremen", "ulm"], "val": ["lindau"]}.items():
        for city in cities:
            ids, name = label_ids(4, 8), f"{split}/{city}/{city}_000000_000019"
            save(data / f"cityscapes/leftImg8bit/{name}_leftImg8bit.png", COLOURS[ids] // 2)
            truth = f"{data}/cityscapes/gtFine/{name}_gtFine"
            save(data / f"{truth}_labelIds.png", ids)
            save(data / f"{truth}_color.png", COLOURS[ids])
            Image.fromarray(ids.astype(np.uint16) * 1000).save(f"{truth}_instanceIds.png")
            (data / f"{truth}_polygons.json").write_text("{}")
    for number in range(1, 5):
        ids = label_ids(5, 9)
        save(data / f"gta5/images/{number:05}.png", COLOURS[ids])
        save_gta5(data / f"gta5/labels/{number:05}.png", ids[1:, 2:] if number == 2 else ids)
        save(data / f"synthia/RGB/{number:07}.png", COLOURS[ids])
        save(data / f"synthia/GT/COLOR/{number:07}.png", COLOURS[ids])
        own_ids = np.vectorize(SYNTHIA_IDS.get)(ids)
        save_synthia(data / f"synthia/GT/LABELS/{number:07}.png", own_ids)
