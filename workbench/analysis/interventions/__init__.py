"""Whether a chain causes its answer: change the chain, and ask for the answer again."""
