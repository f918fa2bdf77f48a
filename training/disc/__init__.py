"""Training the networks that find and outline the disc: `python -m training.disc --help`."""
