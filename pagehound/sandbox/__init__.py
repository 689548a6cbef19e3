"""The processes in which users' files are decoded, and the tasks that run there."""
