"""The kinds of work that workers do. The ledger of what is owed is part of the store."""
