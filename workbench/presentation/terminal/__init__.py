"""Prints each result in the terminal."""
