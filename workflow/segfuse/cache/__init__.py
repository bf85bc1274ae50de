"""The Zarr cache of predictions, keyed by content."""
