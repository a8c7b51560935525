"""Drafts and summaries, behind contracts that take and return text."""
