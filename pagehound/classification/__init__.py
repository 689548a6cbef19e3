"""Classes from a few examples: the cascade, its confidence, and splitting."""
