"""Items, runs and chains: their ids, prompts and answers."""
