"""The prevalence stage: how much of the corpus shows each behaviour."""
