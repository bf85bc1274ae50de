"""Segmentation networks: what they are, and how they are stored and run."""

import os

# Has torch ask for huge pages. Without them, page faults take a fifth of a CPU training step.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
