"""Segmentation networks: what they are, and how they are stored."""
