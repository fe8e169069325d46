"""The items stage: benchmarks and users' own questions."""
