"""Which teacher to trust for each class."""
