"""How results look. A view describes each once, as blocks, and each medium renders those."""
