"""The `history` and `undo` commands."""
