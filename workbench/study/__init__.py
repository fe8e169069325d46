"""The study folder: what is stored, and which of it counts."""
