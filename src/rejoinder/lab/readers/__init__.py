"""Readers of the data that the papers use."""
