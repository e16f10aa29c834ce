"""Emits kernels: a function for each step, and a launcher that runs the steps tile by tile on every thread."""
