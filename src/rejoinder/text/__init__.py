"""Tokens, stems, sentences and n-grams; comparing texts; guard rails; e-mail cleaning."""
