"""The tables that the terminal, the report and LaTeX have in common, each described once."""
