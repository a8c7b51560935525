"""Several models side by side: one exam, its measures, the table, and people's blind ratings."""
