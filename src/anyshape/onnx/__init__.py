"""Reads ONNX models into linalg on tensors."""
