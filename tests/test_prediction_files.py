"""Softmax maps in the forms that people have them."""

import numpy as np
import pytest

from segfuse.errors import SegfuseError

FORMS = {
    "probabilities": lambda p: p,
    "half": lambda p: p.astype(np.float16),
    "logits": lambda p: np.log(p) + np.arange(p.shape[2]) / 9,
    "log probabilities": np.log,
    "0 to 255": lambda p: (255 * p).round().astype(np.uint8),
    "0 to 255 as floats": lambda p: 255 * p,
    "0 to 100": lambda p: (100 * p).round().astype(np.uint8),
}
LAYOUTS = {
    "first": lambda maps: maps,
    "last": lambda maps: np.moveaxis(maps, 0, 2),
    "batch": lambda maps: maps[None],
}


def probabilities(height, width):
    """Whole percents, of which one is the largest."""
    rows = np.tile([0.62, 0.3, 0.08], (height, width, 1))
    return np.moveaxis(np.random.default_rng(0).permuted(rows, axis=2), 2, 0)


def predict(lesson, array, **keys):
    (lesson.folder / "it").mkdir(exist_ok=True)
    np.save(lesson.folder / "it/00.npy", array)
    return lesson.predict({"predictions": "it", **keys})[0]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same(lesson, form, layout):
    lesson.draw((12, 20))
    expected = probabilities(12, 20)
    labels, softmax = predict(lesson, LAYOUTS[layout](FORMS[form](expected)))
    assert (labels == expected.argmax(0)).all()
    assert np.abs(softmax - 255 * expected).max() < 0.6


def test_what_cannot_be_told_is_asked_for(lesson):
    lesson.draw((3, 3))
    expected = probabilities(3, 3)
    array = np.moveaxis(np.log(expected) + 9, 0, 2)
    with pytest.raises(SegfuseError, match="Say which with `layout:`"):
        predict(lesson, array)
    with pytest.raises(SegfuseError, match="Say what they are with `values:`"):
        predict(lesson, array, layout="classes_last")
    with pytest.raises(SegfuseError, match="does not hold probabilities"):
        predict(lesson, array, layout="classes_last", values="probabilities")
    _, softmax = predict(lesson, array, layout="classes_last", values="logits")
    assert np.abs(softmax - 255 * expected).max() < 0.6


def test_probabilities_that_overshoot_are_not_taken_for_logits(lesson):
    lesson.draw((1, 1))
    array = np.reshape([1.01, -0.02, 0.01], (3, 1, 1))
    assert predict(lesson, array)[1].ravel().tolist() == [255, 0, 3]


def test_small_logits_are_enlarged_before_the_argmax(lesson):
    lesson.draw((1, 4))
    logits = np.array([[[20, -1]], [[0, 1]], [[-9, -9]]], float)
    assert predict(lesson, logits)[0].tolist() == [[0, 0, 0, 1]]  # 0, 0, 1, 1 after a softmax


@pytest.mark.parametrize(
    ("save", "damage"),
    [
        (np.save, lambda content: content.replace(b"'shape'", b"'shape\0")),
        (np.save, lambda content: content.replace(b"}", b"{")),
        (np.savez, lambda content: content.replace(b"PK\1\2\x2d\3\x2d", b"PK\1\2\x2d\3\xff")),
        (np.savez_compressed, lambda content: content[:-30]),
    ],
    ids=["null", "bracket", "zip version", "cut short"],
)
def test_a_damaged_file_is_named(lesson, save, damage):
    lesson.draw((12, 20))
    file = lesson.folder / "it" / ("00.npy" if save is np.save else "00.npz")
    file.parent.mkdir()
    save(file, probabilities(12, 20))
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(SegfuseError, match=f"{file.name} is not a whole NumPy file"):
        lesson.predict({"predictions": "it"})
