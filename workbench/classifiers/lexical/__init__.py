"""The lexical half of a classifier: linear models of words, and of how they bear on the answer."""
