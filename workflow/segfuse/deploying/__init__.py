"""Using a trained student: in Python, on folders of images, and through ONNX."""
