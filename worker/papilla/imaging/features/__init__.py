"""Feature families, a file for each."""
