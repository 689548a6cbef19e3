"""The `pagehound` command. Heavy imports wait inside functions, so `--help` is quick."""
