"""Plain float32 loops over DeepLabv3+ on MobileNetV2, on a GPU if there is one.

plain_torch.py infer CHECKPOINT IMAGES OUTPUT [labels]
plain_torch.py train IMAGES LABELS SIDE
"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import nn
from torch.utils.data import DataLoader, Dataset

from segfuse.networks.catalogue import IMAGENET_MEAN, IMAGENET_STD
from segfuse.networks.deeplab import AtrousBranch
from segfuse.networks.segmenter import build_network
from segfuse.networks.winograd import Conv3x3

NETWORK, CLASSES, BATCH = "deeplabv3plus-mobilenetv2", 19, 8
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def plain_network():
    network = build_network(NETWORK, CLASSES)
    for module in network.modules():
        if isinstance(module, Conv3x3):
            module.__class__ = nn.Conv2d
        if isinstance(module, AtrousBranch):
            module.reach = 0
        if isinstance(module, nn.Dropout):
            module.p = 0
    return network.to(DEVICE)


def read_image(path):
    pixels = torch.tensor(np.array(Image.open(path))) / 255
    normalised = (pixels - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
    return normalised.permute(2, 0, 1).contiguous()


def logits_of(network, images):
    logits = network(images.to(DEVICE))
    return nn.functional.interpolate(logits, images.shape[2:], mode="bilinear", align_corners=True)


@torch.inference_mode()
def infer(checkpoint, images, output, only_labels=False):
    network = plain_network().eval()
    network.load_state_dict(load_file(checkpoint))
    Path(output).mkdir()
    for path in Path(images).iterdir():
        logits = logits_of(network, read_image(path)[None])[0]
        if only_labels:
            labels = logits.max(0).indices.byte().cpu().numpy()
            Image.fromarray(labels).save(Path(output, f"{path.stem}.png"))
        else:
            np.save(Path(output, path.stem), logits.softmax(0).cpu().numpy())


class Crops(Dataset):
    def __init__(self, images, labels, side):
        self.images, self.labels, self.side = sorted(Path(images).iterdir()), labels, side

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        path = self.images[index]
        labels = torch.tensor(np.array(Image.open(Path(self.labels, f"{path.stem}.png"))))
        top, left = (int(torch.randint(length - self.side + 1, ())) for length in labels.shape)
        window = ..., slice(top, top + self.side), slice(left, left + self.side)
        return read_image(path)[window], labels[window].long()


def train(images, labels, side):
    network = plain_network()
    optimiser = torch.optim.AdamW(network.parameters())
    crops, workers = Crops(images, labels, int(side)), torch.get_num_threads()
    loader = DataLoader(crops, BATCH, True, num_workers=workers, multiprocessing_context="fork")
    for batch, truth in loader:
        logits = logits_of(network, batch)
        nn.functional.cross_entropy(logits, truth.to(DEVICE), ignore_index=255).backward()
        optimiser.step()
        optimiser.zero_grad()


if __name__ == "__main__":
    {"infer": infer, "train": train}[sys.argv[1]](*sys.argv[2:])
