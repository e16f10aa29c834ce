"""A small NumPy-like layer that builds linalg-on-tensors IR. It knows nothing of ONNX."""
