"""What a process derives from the store, and keeps current through the change log."""
