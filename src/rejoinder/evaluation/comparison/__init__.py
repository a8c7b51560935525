"""Several models side by side: measuring them, the table, and people's blind ratings."""
