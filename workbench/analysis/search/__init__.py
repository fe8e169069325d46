"""Finding chains, and reading them with all that the study knows of each."""
