"""Decides how a dispatch runs and where its tensors live: tiles, layouts and buffers."""
