"""Hardware, batching and model loading."""
