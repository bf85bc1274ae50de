"""Weights from the Hugging Face hub. Once fetched, they are found without a connection."""

import re
from contextlib import suppress
from pathlib import Path

from segfuse.errors import SegfuseError
from segfuse.settings import locate

FILE_SUFFIXES = (".safetensors", ".pth", ".pt", ".pt2", ".onnx", ".bin", ".ckpt")
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # in the order of preference
LONGEST_WAIT = 24 * 3600


def is_hub_name(typed: object) -> bool:
    """`owner/name`, unless that looks like a file or `owner` is a folder here."""
    return (
        isinstance(typed, str)
        and re.fullmatch(r"\w[\w.-]*/[\w.-]+", typed) is not None
        and not typed.lower().endswith(FILE_SUFFIXES)
        and not locate(typed).parent.exists()
    )


def weight_files(folder: Path) -> list[Path]:
    return next((files for pattern in WEIGHTS if (files := sorted(folder.glob(pattern)))), [])


def download_model(repository: str, revision: str | None = None) -> Path:
    """The folder in the hub's cache that holds the model's weights and JSON files."""
    from huggingface_hub import constants, snapshot_download

    # Mirrors of the hub ask for a timeout of decades, which overflows in the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)

    def snapshot(weights: str, offline: bool) -> Path:
        patterns = ["*.json", weights]
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=patterns, local_files_only=offline
            )
        )

    for pattern in WEIGHTS:
        with suppress(FileNotFoundError):
            if weight_files(folder := snapshot(pattern, offline=True)):
                return folder
    try:
        for pattern in WEIGHTS:
            if weight_files(folder := snapshot(pattern, offline=False)):
                return folder
    except Exception as error:  # the hub and its HTTP client share no narrower base
        raise SegfuseError(
            f"'{repository}' is no path here, and could not be fetched from huggingface.co "
            f"({str(error).splitlines()[0]}). Check the name and the connection, or fetch it "
            "elsewhere and give its path."
        ) from None
    raise SegfuseError(f"{repository} has none of {', '.join(WEIGHTS)}. Check the name.")


def download_weights(repository: str) -> Path:
    return weight_files(download_model(repository))[0]
