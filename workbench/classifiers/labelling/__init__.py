"""From a saved classifier version to labels."""
