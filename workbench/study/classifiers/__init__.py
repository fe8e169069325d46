"""Saved classifiers: their cards, training examples and labels."""
