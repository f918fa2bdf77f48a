"""The findings that Papilla detects. A new module here is a new finding."""
