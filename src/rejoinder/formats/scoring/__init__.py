"""What `score` reads: replies with their references, or a ranker's scores for candidates."""
