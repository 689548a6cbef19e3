"""From a query to its hits. `matching` takes the steps in turn."""
