"""A segmentation model of transformers, as `save_pretrained` or the hub leaves it."""

import json
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError, listed
from segfuse.networks.hub import WEIGHTS, weight_files
from segfuse.networks.procedure import Procedure, Size
from segfuse.settings import existing_file

if TYPE_CHECKING:
    from segfuse.inference.model import Model

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"


def files(folder: Path) -> list[Path]:
    if not (weights := weight_files(folder)):
        raise SegfuseError(f"{folder} has none of {listed(WEIGHTS)}. Save it with save_pretrained.")
    return [existing_file(folder / CONFIG), *folder.glob(PREPROCESSOR), *weights]


def classes(folder: Path) -> Classes | None:
    content = existing_file(folder / CONFIG).read_bytes()
    try:
        names = json.loads(content).get("id2label") or {}
    except ValueError as error:
        raise SegfuseError(f"{folder / CONFIG} is not valid JSON ({error}). Replace it.") from None
    if all(name == f"LABEL_{index}" for index, name in names.items()):  # nobody named them
        return None
    return tuple(names[index].strip() for index in sorted(names, key=int))


def load(folder: Path, given: Procedure) -> Model:
    import torch
    import transformers

    from segfuse.inference.model import Model
    from segfuse.inference.standalone import TorchModule

    transformers.logging.disable_progress_bar()
    try:
        network = _network(folder)
        has_processor = (folder / PREPROCESSOR).exists()
        processor: Any = has_processor and transformers.AutoImageProcessor.from_pretrained(
            folder, backend="pil", trust_remote_code=False
        )
    except Exception as error:  # each model has errors of its own
        raise SegfuseError(f"transformers cannot load {folder}: {error}") from None

    module = TorchModule(network)
    has_queries = type(network.config) not in transformers.MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING
    if has_queries and not processor:
        raise SegfuseError(f"{folder} lacks {PREPROCESSOR}. Save its image processor there too.")

    def scores_of_queries(images: Any, half: bool) -> dict[str, Any]:
        """Mask2Former and its kin predict masks, which their processor turns into classes."""
        outputs = {name: value.float() for name, value in module.forward(images, half).items()}
        results = processor.post_process_semantic_segmentation(
            transformers.BatchFeature(outputs), return_segmentation_scores=True
        )
        return {"scores": torch.stack([result.segmentation_scores for result in results])}

    forward = scores_of_queries if has_queries else module.forward
    if not processor:
        return Model(forward, given.over(Procedure()))
    fit = Size._make if given.tile else cache(partial(_processed_size, processor))
    return Model(forward, given.over(_procedure(processor)), fit=fit, gives_scores=has_queries)


def _network(folder: Path) -> Any:
    import transformers

    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    is_semantic = type(config) in transformers.MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING
    kind = (
        transformers.AutoModelForSemanticSegmentation
        if is_semantic
        else transformers.AutoModelForUniversalSegmentation
    )
    network, report = kind.from_pretrained(
        folder, dtype="float32", trust_remote_code=False, output_loading_info=True
    )
    # transformers would go on, with random weights in place of those that it lacks.
    if misfits := sorted({*report["missing_keys"], *report["unexpected_keys"]}):
        raise SegfuseError(f"{listed(misfits, 4)} are missing or left over. Check the model.")
    return network


def _procedure(processor: Any) -> Procedure:
    settings = processor.to_dict()
    keys = {
        "pixel_range": 255 * settings["rescale_factor"] if settings.get("do_rescale") else 255,
        "resample": "bicubic" if processor.resample == Image.Resampling.BICUBIC else "bilinear",
        "channels": "bgr" if settings.get("do_flip_channel_order") else "rgb",
    }
    if settings.get("do_normalize"):
        keys |= {"mean": settings["image_mean"], "std": settings["image_std"]}
    return Procedure.model_validate(keys)


def _processed_size(processor: Any, image: Size) -> Size:
    """Each processor has its own rule, so ask it."""
    height, width = processor(Image.new("RGB", image))["pixel_values"][0].shape[-2:]
    return Size(width, height)
