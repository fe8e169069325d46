"""A reader for each kind of file. `files.read` chooses among them."""
