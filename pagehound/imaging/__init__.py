"""From the bytes of a file to its pages, as a viewer shows them."""
