"""Integer arithmetic on unknowns: size expressions, what is known of them, and affine maps."""
