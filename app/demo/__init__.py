"""A sample mailroom, drawn on the spot. Its companies and figures are made up."""
