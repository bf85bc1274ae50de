"""Other names for folders, in Snakemake's own folder."""

from contextlib import suppress
from pathlib import Path

from segfuse.storage.hashing import digest


def linked(folder: Path) -> Path:
    """A relative path that leads there, and ends in the same name."""
    link = Path(".snakemake/segfuse", digest(str(folder)), folder.name)
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link


def python_path() -> Path:
    """Has this package and nothing else, for a conda environment that has the libraries."""
    return linked(Path(__file__).parents[1]).parent
