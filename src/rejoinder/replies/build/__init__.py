"""Building a reply model from a history."""
