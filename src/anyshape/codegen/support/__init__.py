"""The native runtime behind `codegen.abi`: memory, threads, and the ways in from Python and from C."""
