"""Looking at, correcting, filtering and exporting datasets."""
