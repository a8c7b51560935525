"""Everything that needs PyTorch. Import it only to train, or to run the pretrained model."""
