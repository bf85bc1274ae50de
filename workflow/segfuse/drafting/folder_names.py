"""What the name of a folder says about its role and its split."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import permutations
from pathlib import Path

PHOTOS = re.compile(r".*(image|img|photo|frame|rgb).*", re.IGNORECASE)
TRUTH = re.compile(
    r"gt(fine|[_-].*)?|.*truth|(.*truth.?)?(label|mask)s?|ann(ot.*|s|_dir)?|segmentationclass",
    re.IGNORECASE,
)
PERHAPS_TRUTH = re.compile(
    r"label|mask|annot|segmentation|semantic|instance|(?<![a-z])gt(?![a-z])", re.IGNORECASE
)

_SPLIT = r"(?P<split>train(ing)?|val(id|idation)?|test)\d*"
_ROLE = r"(?P<role>images?|imgs?|labels?|masks?|annot\w*|gt|pred(iction)?s?|)"
_FORMS = [re.compile("[ _-]?".join(it), re.IGNORECASE) for it in permutations([_SPLIT, _ROLE])]


def splits_in(names: Iterable[str]) -> set[str]:
    """By three letters: `tra` for `train`, `train_masks` and `images-training`."""
    return {found["split"][:3].lower() for name in names if (found := _parted(name))}


@cache
def unsplit(folder: Path) -> Path:
    """That of `preds/cbst/train` is `preds/cbst`, and that of `val_masks` is `masks`."""
    return Path(*(found["role"] if (found := _parted(name)) else name for name in folder.parts))


def is_beside(one: Path, other: Path) -> bool:
    """Also `train` and `trainannot`."""
    return one.parent == other.parent or unsplit(one).parent == unsplit(other).parent


def _parted(name: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(name) for form in _FORMS)), None)
