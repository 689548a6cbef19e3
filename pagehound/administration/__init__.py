"""Collections, routes, lexicons and keys: what an administrator sets up."""
