"""Readers and writers that know nothing of studies."""
