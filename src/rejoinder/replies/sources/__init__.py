"""The sources of candidate replies."""
