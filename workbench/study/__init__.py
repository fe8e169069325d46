"""The study folder: settings, tables and what is in force."""
