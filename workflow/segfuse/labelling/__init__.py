"""From predictions on disk to pseudo-labels on disk."""
