"""Backing a running store up to one archive, and restoring it."""
