"""The inference core: prompts in, token ids out."""
