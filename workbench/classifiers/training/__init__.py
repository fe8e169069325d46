"""From ratings to a saved classifier version."""
