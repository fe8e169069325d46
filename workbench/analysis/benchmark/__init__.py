"""The benchmark stage: answer shares, Diff-Bias and transitions."""
