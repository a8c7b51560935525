"""Conversations as examples to learn from: contexts, replies and splits."""
