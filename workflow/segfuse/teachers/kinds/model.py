"""`model:`, a file or folder that holds a network's code as well as its weights."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import ValidationInfo, field_validator

from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError, listed
from segfuse.networks.hub import download_model, is_hub_name
from segfuse.networks.procedure import Procedure
from segfuse.settings import existing_file, locate
from segfuse.storage.hashing import file_digest
from segfuse.teachers.kinds.common import GivenNetwork

if TYPE_CHECKING:
    from segfuse.inference.model import Model


class Format(NamedTuple):
    module: str
    """In `formats/`. It has the functions `files`, `classes` and `load`."""
    library: str = "torch"
    extra: str = ""


FOLDER = Format("transformers_folder")
FORMATS = {
    ".onnx": Format("onnx_file", "onnxruntime", "onnx"),
    **dict.fromkeys([".pt", ".pt2", ".pth", ".torchscript", ".jit"], Format("torch_archive")),
}


def _format(path: Path) -> Any:
    found = FOLDER if path.is_dir() else FORMATS.get(existing_file(path).suffix.lower())
    if not found:
        raise SegfuseError(
            f"{path} is no folder, and does not end in {listed(FORMATS, 9)}. "
            "For bare weights, use `checkpoint:` or `factory:`."
        )
    if not find_spec(found.library):
        raise SegfuseError(
            f"{path} needs {found.library}. Install segfuse with its extra, as in "
            f"pip install '.[{found.extra}]'."
        )
    return import_module(f"segfuse.teachers.formats.{found.module}")


class ModelSettings(GivenNetwork):
    revision: str | None = None
    """For a hub name: a branch, tag or commit. Without it, the copy in the hub's cache is used, and
    fetched if there is none."""
    model: Path
    """A TorchScript (`.pt`), `torch.export` (`.pt2`) or ONNX file; or a transformers model, as a
    folder or a hub name."""

    @field_validator("model", mode="before")
    @classmethod
    def _find(cls, typed: object, info: ValidationInfo) -> Path:
        if is_hub_name(typed):
            typed = download_model(str(typed), info.data.get("revision"))
        path = locate(typed)
        _format(path)
        return path

    @property
    def own_classes(self) -> Classes | None:
        return self.classes or _format(self.model).classes(self.model)

    @property
    def inputs(self) -> list[Path]:
        return [self.model]

    def identity(self) -> object:
        # A folder has defaults of its own, so it matters which keys override them.
        given = self.model_fields_set & Procedure.model_fields.keys() - {"batch"}
        contents = [file_digest(file) for file in _format(self.model).files(self.model)]
        return contents, sorted(given) if self.model.is_dir() else []

    def load(self, classes: Classes) -> Model:
        model: Model = _format(self.model).load(self.model, self)
        return model
