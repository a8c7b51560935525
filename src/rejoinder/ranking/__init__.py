"""The Ranker contract, and the rankers that run without PyTorch."""
