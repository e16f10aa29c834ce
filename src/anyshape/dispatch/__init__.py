"""Decides which ops run together, and wraps each group in a dispatch region."""
