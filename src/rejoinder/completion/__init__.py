"""The next words, while an agent types."""
