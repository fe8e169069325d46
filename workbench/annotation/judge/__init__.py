"""The judge stage: a model rates chains from the codebook."""
