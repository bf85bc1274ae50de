"""`segfuse cache`: what takes the space, and freeing what no run uses."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.filesize import decimal

from segfuse.cache.claims import array_sizes, read_claims, remove, withdraw_claims
from segfuse.cache.groups import is_cache
from segfuse.errors import SegfuseError, listed

KINDS = "labels", "softmax", "features"


def manage_cache(place: Path, prune: bool, forget: Sequence[Path]) -> None:
    root, console = _find_cache(place), Console(highlight=False, markup=False, soft_wrap=True)
    runs = {claim.output for claim in read_claims(root)}
    if strangers := [output for output in forget if output.resolve() not in runs]:
        raise SegfuseError(
            f"--forget: {listed(strangers)} does not use {root}. These do: {listed(sorted(runs))}."
        )
    for output in forget:
        withdraw_claims(root, output.resolve())

    # Arrays first: a job claims before it writes, so whatever is listed here has its claim by now.
    sizes, claims = array_sizes(root), read_claims(root)
    unused = sizes.keys() - {name for claim in claims for name in claim.arrays}

    def line(title: str, names: Iterable[str]) -> None:
        present = sizes.keys() & names
        labels, softmax, features = (
            [sizes[n] for n in present if n.startswith(kind)] for kind in KINDS
        )
        text = (
            f"{len(labels)} images, labels {decimal(sum(labels))}, softmax {decimal(sum(softmax))}"
        )
        parts = [text] if labels or softmax or not features else []
        parts += (
            [f"features of {len(features)} images {decimal(sum(features))}"] if features else []
        )
        console.print(f"{title}: {', '.join(parts)}")

    line(str(root), sizes)
    for output in sorted({claim.output for claim in claims}):
        console.print(f"  Used by {output}" + ("" if output.exists() else " (gone: see --forget)"))
        for claim in claims:
            if claim.output == output:
                line(f"    {claim.teacher or '(the judge)'}", claim.arrays)
    if prune:
        for name in unused:
            remove(root / name)
    line("  Pruned" if prune else "  Unused, for --prune", unused)


def _find_cache(place: Path) -> Path:
    if place.is_file():
        from segfuse.config.loading import load_config

        place = load_config([place], {}).cache_folder
    for folder in (place, place / "cache"):
        if is_cache(folder):
            return folder.resolve()
    raise SegfuseError(f"there is no segfuse cache at {place}. Give a cache folder or a config.")
