"""Images with labels at any size, and a network for them."""

from PIL import Image

from baselines.plain_torch import NETWORK
from segfuse.data.classes import BUILT_IN
from segfuse.data.images import find_frames
from segfuse.data.masks import MaskFolder
from segfuse.networks.hub import download_model, weight_files
from segfuse.storage.outputs import Outputs
from segfuse.training.course import Course
from segfuse.training.loop import train
from segfuse.training.recipe import Recipe

CLASSES = BUILT_IN["cityscapes"]
TEACHER = "data/camvid/teachers/espnetv2"  # whose label maps have those classes


def lay_out(data, folder, count, size):
    """CamVid's frames as PNG files in `images`, and a teacher's label maps in `labels`."""
    frames = find_frames(data / "data/camvid/images")
    for kind in ("images", "labels"):
        (folder / kind).mkdir(parents=True)
    for index in range(count):
        frame, shift = frames[index % len(frames)], (index // len(frames), 0)
        labels = Image.open(data / TEACHER / f"{frame.name}.png")
        for kind, picture, resample in [
            ("images", frame.read(), Image.Resampling.BICUBIC),
            ("labels", labels, Image.Resampling.NEAREST),
        ]:
            resized = picture.rotate(0, translate=shift).resize(size, resample)
            resized.save(folder / kind / f"{index}.png", compress_level=1)


def trained(folder, **settings):
    """The checkpoint of a student of those labels."""
    recipe = Recipe(network=NETWORK, early_stopping=False, **settings)
    weights = recipe.repository and weight_files(download_model(recipe.repository))[0]
    frames, labels = find_frames(folder / "images"), MaskFolder(folder / "labels", CLASSES)
    course = Course("it", Outputs(folder / "python"), recipe, weights, CLASSES, frames, labels)
    train(course)
    return course.checkpoint
