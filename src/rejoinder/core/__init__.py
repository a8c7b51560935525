"""The nouns and errors that every package shares."""
