"""Finding and outlining the optic disc."""
