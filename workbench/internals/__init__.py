"""The stages that look inside the model: attention, probes and steering."""
