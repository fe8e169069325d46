"""Draws, the team, judges, and the ratings that count."""
