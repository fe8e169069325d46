"""Proposes recurring things that chains do, for people to define and rate."""
