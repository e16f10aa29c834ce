"""MLIR's text form, read and written. Knows no dialect."""
