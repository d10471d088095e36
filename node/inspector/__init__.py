"""A look inside a running node, as plain data. Each part reads a bounded slice of history, and no secret."""
