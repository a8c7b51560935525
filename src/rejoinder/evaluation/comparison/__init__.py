"""Several models side by side: measuring them, the table, and people's blind ratings.

A conversation's cases tend to go the same way, so all statistics take it as the unit. None covers
how training varies with the seed.
"""
