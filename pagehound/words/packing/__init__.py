"""The forms in which a page's words are stored."""
