"""Indexing and finding past answers and help articles."""
