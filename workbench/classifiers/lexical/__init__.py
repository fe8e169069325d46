"""The lexical model's features: words, and how they bear on the answer."""
