"""The encoder: what it reads, how its tokens are pooled, and how it is fine-tuned and run."""
