"""`segfuse cache`: what takes the space, and freeing what no run uses."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.filesize import decimal

from segfuse.cache.claims import array_sizes, read_claims, remove, withdraw_claims
from segfuse.cache.groups import is_cache
from segfuse.errors import SegfuseError, listed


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
        labels = {name for name in present if name.startswith("labels/")}
        small, large = (decimal(sum(map(sizes.__getitem__, n))) for n in (labels, present - labels))
        console.print(f"{title}: {len(labels)} images, labels {small}, softmax {large}")

    line(str(root), sizes)
    for output in sorted({claim.output for claim in claims}):
        console.print(f"  Used by {output}" + ("" if output.exists() else " (gone: see --forget)"))
        for claim in claims:
            if claim.output == output:
                line(f"    {claim.teacher}", claim.arrays)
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
