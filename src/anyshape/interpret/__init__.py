"""The reference interpreter: runs tensor-level IR with NumPy."""
