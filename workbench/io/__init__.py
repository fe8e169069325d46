"""Bytes to rows and back: users' files, other tools' logs, and exports."""
