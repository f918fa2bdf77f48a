"""A folder, archive, sheet or URL list in, records out."""
