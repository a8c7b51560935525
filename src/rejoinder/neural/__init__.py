"""Everything that needs PyTorch. Import it only to train."""
