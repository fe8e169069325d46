"""Reads what a reply's own words commit to."""
