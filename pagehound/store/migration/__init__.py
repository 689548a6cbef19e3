"""Bringing a store of an earlier format up to the current one, in place."""
