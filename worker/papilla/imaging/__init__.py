"""Arrays in, arrays out: photographs, their fields, discs, vessels and features."""
