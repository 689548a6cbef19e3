"""The lines of a page: finding them, reading them, ordering them and boxing their words."""
