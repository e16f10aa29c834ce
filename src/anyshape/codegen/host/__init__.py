"""Emits the host functions: checks, size arithmetic, control flow, and kernel launches."""
