"""The sampling stage: which chains are rated."""
