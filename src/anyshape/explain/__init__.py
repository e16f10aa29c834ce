"""`anyshape explain`: compiles a model under observation, times it, and reports what the compiler did."""
