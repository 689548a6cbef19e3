"""What the service does with documents: the steps that front ends and workers share."""
