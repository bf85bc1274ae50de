"""Finding files."""

import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from segfuse.errors import SegfuseError


def refuse(fault: SegfuseError) -> None:
    raise fault


@dataclass(frozen=True, eq=False)
class Files(Mapping[str, str]):
    """Paths by name. They are made on demand, since there may be many for each teacher."""

    folder: str
    suffixes: dict[str, str]

    def __getitem__(self, name: str) -> str:
        return f"{self.folder}/{name}.{self.suffixes[name]}"

    def __contains__(self, name: object) -> bool:
        return name in self.suffixes  # `Mapping` would make the path, or raise and catch

    def __iter__(self) -> Iterator[str]:
        return iter(self.suffixes)

    def __len__(self) -> int:
        return len(self.suffixes)


def files_by_name(
    folder: Path, suffixes: Collection[str], on_twins: Callable[[SegfuseError], None] = refuse
) -> Mapping[str, str]:
    """The files below `folder` with one of the suffixes, by relative path less the suffix."""
    if not folder.is_dir():
        raise SegfuseError(f"{folder} is not a folder. Check the path.")
    files = Files(str(folder), {})
    for relative in sorted(_walk(folder.resolve(), "", ())):
        name, _, suffix = relative.rpartition(".")
        if f".{suffix.lower()}" in suffixes:
            if name in files:
                cause = "differ only in their suffix, so both would stand for the same image"
                twins = f"{files[name]} and {folder / relative}"
                on_twins(SegfuseError(f"{twins} {cause}. Rename or remove one."))
            files.suffixes.setdefault(sys.intern(name), sys.intern(suffix))
    return files


def _walk(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[str]:
    """Follows links, except those that lead in a circle. Skips hidden files and folders."""
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
    for entry in visible:
        if not entry.is_dir():
            yield prefix + entry.name
        elif (below := Path(entry).resolve()) not in (*above, folder):
            yield from _walk(below, f"{prefix}{entry.name}/", (*above, folder))


def refuse_overlap(written: Iterable[Path], read: Collection[Path]) -> None:
    for output in written:
        for source in read:
            first, second = output.resolve(), source.resolve()
            if first.is_relative_to(second) or second.is_relative_to(first):
                raise SegfuseError(
                    f"the output {output} overlaps the input {source}, so results would be read "
                    "back as data. Choose an output folder elsewhere."
                )
