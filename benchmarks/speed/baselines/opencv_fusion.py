"""Channel-wise fusion with OpenCV: `opencv_fusion.py OUTPUT FOLDER...`, on all cores."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np


def fuse_channel(labels, policy, kernel):
    """One `boxFilter` per class, in the narrowest type."""
    depth, dtype = (cv2.CV_8U, np.uint8) if kernel**2 < 256 else (cv2.CV_16U, np.uint16)
    fused = np.full(labels[0].shape, 255, np.uint8)
    best = np.zeros(fused.shape, dtype)
    for label, teacher in enumerate(policy):
        claims = (labels[teacher] == label).view(np.uint8)
        support = cv2.boxFilter(
            claims, depth, (kernel, kernel), normalize=False, borderType=cv2.BORDER_CONSTANT
        )
        wins = cv2.bitwise_and(cv2.compare(support, best, cv2.CMP_GT), claims)
        cv2.copyTo(support, wins, best)
        cv2.add(claims, label - 1, fused, wins)
    return fused


def main(output, *folders):
    def fuse(name):
        maps = [cv2.imread(str(folder / name), cv2.IMREAD_UNCHANGED) for folder in folders]
        policy = [label % len(folders) for label in range(19)]
        cv2.imwrite(str(output / name), fuse_channel(maps, policy, 13))

    output.mkdir()
    cv2.setNumThreads(1)  # the threads are over images
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        list(pool.map(fuse, [path.name for path in folders[0].iterdir()]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
