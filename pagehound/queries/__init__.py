"""Questions about what is stored, and the views in which they are answered."""
