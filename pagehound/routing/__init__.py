"""Rules that send documents to workflows, and the sending itself."""
