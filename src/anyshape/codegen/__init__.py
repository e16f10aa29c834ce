"""Emits LLVM IR and compiles it to machine code."""
