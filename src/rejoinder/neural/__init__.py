"""Everything that needs PyTorch, which comes with the extra `neural`."""
