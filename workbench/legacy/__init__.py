"""Readers of what earlier releases stored, and nothing else."""
