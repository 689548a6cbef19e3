"""The kinds of work that workers do. The ledger of unfinished jobs is part of the store."""
