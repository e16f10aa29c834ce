"""A tensor compiler for dynamic shapes: compile once, run every shape."""
