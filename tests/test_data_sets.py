"""GTA5 and SYNTHIA, as they unpack."""

import json

import numpy as np
import pytest
from cityscapesscripts.helpers.labels import id2label

from downloads import save_gta5, save_synthia
from projects import save
from segfuse.data.classes import BUILT_IN
from segfuse.data.images import find_frames
from segfuse.data.masks import MaskFolder, encode_mask
from segfuse.errors import SegfuseError

CITYSCAPES = BUILT_IN["cityscapes"]


def labels_of(images, masks, classes):
    folder = MaskFolder(masks, classes)
    return [folder.labels(frame).tolist() for frame in folder.labelled(find_frames(images))]


def test_gta5(tmp_path):
    save(tmp_path / "images/00001.png", np.zeros((1, 34, 3)))
    save_gta5(tmp_path / "labels/00001.png", [range(34)])
    save(tmp_path / "labels/00001_labelTrainIds.png", np.zeros((1, 34)))
    save(tmp_path / "images/00002.png", np.zeros((2, 4, 3)))
    save_gta5(tmp_path / "labels/00002.png", [[7, 11]])
    whole, resized = labels_of(tmp_path / "images", tmp_path / "labels", CITYSCAPES)
    assert whole == [[id2label[each].trainId for each in range(34)]]
    assert resized == [[0, 0, 2, 2]] * 2


def test_our_own_palette_is_not_taken_for_gta5s(tmp_path):
    classes = tuple(id2label[each].name for each in range(34))
    save(tmp_path / "images/00001.png", np.zeros((1, 34, 3)))
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/00001.png").write_bytes(encode_mask(np.uint8([range(34)]), classes))
    assert labels_of(tmp_path / "images", tmp_path / "labels", classes) == [[list(range(34))]]


def test_synthia(tmp_path, segfuse):
    # Void, sky, road, traffic light, rider, bus, wall, lane marking and terrain
    save(tmp_path / "RGB/0000000.png", np.zeros((1, 9, 3)))
    save_synthia(file := tmp_path / "GT/LABELS/0000000.png", [[0, 1, 3, 15, 17, 19, 21, 22, 16]])
    save(tmp_path / "GT/LABELS/0000000_labelTrainIds.png", np.zeros((1, 9)))
    folders = tmp_path / "RGB", tmp_path / "GT/LABELS"
    assert labels_of(*folders, BUILT_IN["synthia"]) == [[[255, 9, 0, 6, 11, 13, 3, 255, 255]]]
    assert labels_of(*folders, CITYSCAPES) == [[[255, 10, 0, 6, 12, 15, 3, 255, 9]]]

    save(tmp_path / "pred/0000000.png", [[0, 9, 0, 6, 11, 13, 3, 5, 5]])
    score = segfuse("score", tmp_path / "pred", folders[1], "--classes", "synthia", "--json")
    assert json.loads(score)["miou"] == 100
    with pytest.raises(SegfuseError, match=r"0000000\.png: is SYNTHIA ground truth"):
        labels_of(*folders, ("road", "cow"))
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(SegfuseError, match="not a readable image"):
        labels_of(*folders, CITYSCAPES)
