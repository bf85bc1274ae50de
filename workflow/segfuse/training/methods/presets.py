"""Each method's published recipes: `paper` is Table S2, and `released` its authors' code.

Where the table is silent, it has the released values. The sources state the backbone's rate and
train the heads at ten times that, which is the `learning_rate` here.
"""

from segfuse.training.presets import Presets, overlay

_COMMON = {
    "optimiser": "sgd",
    "schedule": "poly",
    "backbone_rate": 0.1,
    "weight_decay": 5e-4,
    "freeze_norms": True,
    "always_zoom": True,
    "zoom": (1, 1),
    "rare_crops": 0,
    "colour_jitter": 0,
    "class_balance": 0,
    "dropout": True,
}
_RESIZED = {"source_size": "1280x720", "size": "1024x512"}
_CRST = _COMMON | {"network": "crst", "zoom": (0.5, 1.5), "freeze_statistics": True}
_SELF_TRAINING = _CRST | {
    "schedule": "constant",
    "learning_rate": 5e-4,
    "batch": 2,
    "epochs": 6,
    "crop": "1024x512",
    "rare_crops": 0.8,
    "inference": {"scales": (0.9, 1, 1.2), "flip": True, "resample": "linear"},
}
_TWO_STAGES = _COMMON | {
    "network": "rmrnet",
    "optimiser": "nesterov",
    "steps": 25_000,
    "warm_up": 0.2,
    "stop_at": 0.25,
    "zoom": (0.8, 1.2),
    "crop_tries": 10,
    "class_balance": "released",
}
_BOTH_FLIPS = {"flip": True, "average": "probabilities"}


def _presets(released: dict[str, object], **table: object) -> Presets:
    return {"released": released, "paper": overlay(released, table)}


SOURCE_ONLY = _presets(_CRST | {"learning_rate": 2.5e-3, "batch": 4, "steps": 100_000, "crop": 500})
ADAPTSEGNET = _presets(
    _COMMON
    | _RESIZED
    | {
        "network": "adaptsegnet",
        "learning_rate": 2.5e-3,
        "batch": 1,
        "steps": 150_000,
        "stop_at": 0.6,
        "crop": "whole",
        "flip": False,
    }
)
CBST = _presets(
    _SELF_TRAINING,
    learning_rate=1e-3,
    weight_decay=5e-3,
    crop=500,
    zoom=(0.7, 1.3),
    class_balance="released",
)
MRKLD = _presets(
    _SELF_TRAINING | {"regulariser": 0.01},  # its script gives 0.1, which the code applies twice
    regulariser=0.1,
    learning_rate=1e-2,
    schedule="drop",
    batch=32,
    crop=500,
    zoom=(0.7, 1.3),
)
MRNET = _presets(
    _TWO_STAGES
    | _RESIZED
    | {
        "learning_rate": 2e-3,
        "batch": 2,
        "crop": "1024x512",
        "hard_pixels": 0.2,
        "dropout": 0.1,
        "inference": _BOTH_FLIPS | {"scales": (1, 1.25)},
    }
)
RMRNET = _presets(
    _TWO_STAGES
    | {
        "learning_rate": 1e-3,
        "batch": 9,
        "size": "1280x640",
        "crop": "512x256",
        "dropout": 0.2,
        "freeze_norms": False,
        "label_scales": (0.8, 1),
        "inference": _BOTH_FLIPS | {"scales": (0.8, 1)},
    },
    weight_decay=5e-3,
    dropout=0.5,
    epochs=35,
)
DACS = _presets(
    _COMMON
    | _RESIZED
    | {
        "network": "dacs",
        "learning_rate": 2.5e-3,
        "batch": 2,
        "steps": 250_000,
        "crop": 512,
        "flip": False,
    },
    epochs=80,
)
