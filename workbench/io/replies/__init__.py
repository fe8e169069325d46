"""What a model wrote, from whatever source: its reasoning, its response and its answer."""
