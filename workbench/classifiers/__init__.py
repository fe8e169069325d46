"""The classifier stage: training and labelling."""
