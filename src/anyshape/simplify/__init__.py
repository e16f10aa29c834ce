"""Canonicalization rules, a file per subject."""
