"""Teachers: whatever yields a label map, and maybe a softmax map, for an image."""
