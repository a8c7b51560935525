"""The networks that only the lab uses."""
