"""From a ranker's scores to the replies that an agent sees."""
