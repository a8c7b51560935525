"""The Ranker contract, the rankers that are served without PyTorch, and the default's trainer."""
