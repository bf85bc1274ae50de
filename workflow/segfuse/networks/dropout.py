"""Dropout at an eighth of the random draws, which torch makes one by one on the CPU."""

from math import ceil

import torch
from torch import Tensor, nn

INT64 = torch.iinfo(torch.int64)


class Dropout(nn.Dropout):
    """For (N, C, H, W). Each value gets one random byte, so `p` is rounded to 256ths."""

    def forward(self, features: Tensor) -> Tensor:
        if not (self.training and self.p and features.is_cpu):
            return super().forward(features)
        count, threshold = features.numel(), round(256 * self.p)
        draws = torch.randint(INT64.min, INT64.max, [ceil(count / 8)]).view(torch.uint8)[:count]
        draws = draws.view(features.movedim(1, -1).shape).movedim(-1, 1)  # channels last
        return features * draws.ge_(threshold).to(features.dtype).mul_(256 / (256 - threshold))
