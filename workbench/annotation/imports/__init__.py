"""Ratings that arrive as files."""
