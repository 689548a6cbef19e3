"""The steps that workers take, from a stored file to a routed document, and upkeep."""
