"""A Label Studio server of the study's own."""
