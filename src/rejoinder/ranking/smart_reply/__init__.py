"""The default model: its features, its towers and its trainer."""
