"""Loads machine code and calls it from Python."""
