"""Classes, images and label masks, as they lie on disk."""
