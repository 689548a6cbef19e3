"""The pretrained networks: their files, and the 8-bit forms in which they run."""
