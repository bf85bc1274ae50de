"""Working out, without ground truth, what a sample of pixels shows and who is right about it."""
