"""The descriptor, CRF and delivery workers: thin, idempotent job functions."""
