"""Which run uses which arrays, so that runs can share a cache and it can still be pruned."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from segfuse.cache.arrays import METADATA
from segfuse.cache.groups import create_group, read_attributes, write_group
from segfuse.errors import SegfuseError
from segfuse.storage.atomic import DRAFT
from segfuse.storage.hashing import LENGTH, digest

CLAIMS = "claims"
JUDGE = ""  # it claims its features under a name that no teacher can have
ARRAY = re.compile(rf"(labels|softmax[^/]*|features)/[0-9a-f]{{{LENGTH}}}")
OWN_FILE = re.compile(rf"{re.escape(METADATA)}|c(\.0)+|{DRAFT.pattern}")


class Claim(NamedTuple):
    folder: Path
    output: Path
    teacher: str
    arrays: list[str]


def run_name(root: Path, output: Path) -> str:
    """Relative, so that a project can move with its cache."""
    return os.path.relpath(output, root)


def write_claim(root: Path, output: Path, teacher: str, arrays: Iterable[Path]) -> Path:
    """It replaces that run's earlier claim for the teacher. Returns its file."""
    run, names = run_name(root, output), [f"{path.parent.name}/{path.name}" for path in arrays]
    folder = root / CLAIMS / digest(run, teacher)
    create_group(folder.parent)
    write_group(folder, run=run, teacher=teacher, arrays=names)
    return folder / METADATA


def read_claims(root: Path) -> list[Claim]:
    claims = []
    for file in root.glob(f"{CLAIMS}/*/{METADATA}"):
        if not (found := read_attributes(file.parent)):
            raise SegfuseError(f"{file} is damaged. Delete it, and repeat the runs of this cache.")
        output = (root / found["run"]).resolve()
        claims.append(Claim(file.parent, output, found["teacher"], found["arrays"]))
    return sorted(claims, key=lambda claim: (claim.output, claim.teacher))


def withdraw_claims(root: Path, output: Path, but: Collection[str] = ()) -> None:
    for claim in read_claims(root):
        if claim.output == output and claim.teacher not in but:
            remove(claim.folder)


def array_sizes(root: Path) -> dict[str, int]:
    """The bytes of each array, whole or not."""
    folders = {f"{path.parent.name}/{path.name}": path for path in root.glob("*/*/")}
    return {
        name: sum(file.stat().st_size for file in folder.glob("[!.]*"))
        for name, folder in folders.items()
        if ARRAY.fullmatch(name)
    }


def remove(folder: Path) -> None:
    """An array or a claim. Files that segfuse did not write stay."""
    (folder / METADATA).unlink(missing_ok=True)  # first: without it, zarr sees no array
    for file in folder.iterdir():
        if OWN_FILE.fullmatch(file.name):
            file.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
