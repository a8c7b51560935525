"""From a request to the three replies that an agent sees."""
