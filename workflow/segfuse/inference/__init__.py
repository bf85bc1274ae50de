"""Running any network over images."""
