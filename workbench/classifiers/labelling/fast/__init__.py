"""Runs saved encoders faster than transformers does, with the same result in float32."""
