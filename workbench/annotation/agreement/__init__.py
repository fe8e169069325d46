"""Agreement among annotators, and between judges and people."""
