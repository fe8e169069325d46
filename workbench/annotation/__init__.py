"""The annotation stage: sampling, Label Studio, ratings and agreement."""
