"""The `papilla` command. Each command imports what it runs, so that `--help` answers at once."""
