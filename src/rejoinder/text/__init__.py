"""Tokens, n-grams, personal details and slots."""
