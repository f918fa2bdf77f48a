"""`python -m papilla.cli` is the `papilla` command."""

from papilla.cli.main import main

if __name__ == "__main__":
    main()
