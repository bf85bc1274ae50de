"""Labels against ground truth, by the official Cityscapes rules."""
