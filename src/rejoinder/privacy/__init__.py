"""Keeping one customer's details from reaching another."""
