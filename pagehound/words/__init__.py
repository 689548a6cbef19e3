"""Reading pages, reducing lexicons and searching for words."""
