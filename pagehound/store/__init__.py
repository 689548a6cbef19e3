"""Every Redis key, blob path and job name, and the embedded server."""
