"""Documents and all that changes them. `lifecycle` alone writes their records."""
