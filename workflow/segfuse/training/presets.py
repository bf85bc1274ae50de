"""The paper's recipes for its students, and how one set of settings goes over another."""

from collections.abc import Mapping

type Presets = Mapping[str, Mapping[str, object]]

# The authors state the backbone's rate, and train the head at ten times that.
_AUTHORS = {
    "batch": 10,
    "schedule": "poly",
    "backbone_rate": 0.1,
    "zoom": (1, 1),
    "rare_crops": 0,
    "colour_jitter": 0,
    "dropout": True,
    "early_stopping": True,
}
PRESETS: Presets = {
    "paper": {  # Table S2
        **_AUTHORS,
        "optimiser": "sgd",
        "learning_rate": 2.5e-3,
        "weight_decay": 5e-3,
        "epochs": 35,
        "crop": "whole",
        "class_balance": 0,
    },
    "released": {
        **_AUTHORS,
        "optimiser": "nesterov",
        "learning_rate": 1e-3,
        "weight_decay": 5e-4,
        "steps": 100_001,
        "size": "1024x512",
        "crop": "512x256",
        "flip": False,
        "class_balance": "released",
        "hard_pixels": 0.2,
    },
}
LENGTHS = {"epochs", "steps"}


def overlay(base: Mapping[str, object], given: Mapping[str, object]) -> dict[str, object]:
    """A length that is given replaces that of the base, in whichever unit."""
    replaced = LENGTHS if LENGTHS & given.keys() else set()
    return {key: value for key, value in base.items() if key not in replaced} | dict(given)
