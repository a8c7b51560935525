"""Pure functions from texts or scores to numbers."""
