"""ImageNet weights from the Hugging Face hub."""

from pathlib import Path

from segfuse.errors import SegfuseError


def download_weights(repository: str) -> Path:
    """Once fetched, the file is found in the hub's cache without a connection."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, "model.safetensors"), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # the hub and its HTTP client share no narrower base
        raise SegfuseError(
            f"could not download {repository} from huggingface.co ({error}). Check the "
            "connection, or fetch its model.safetensors elsewhere and give that as `weights:`."
        ) from None
