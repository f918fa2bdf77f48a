"""A command that ends with its parent: `python -m papilla.cli.child PARENT_PID COMMAND...`."""

import logging
import sys

from papilla.cli.main import main
from papilla.pipeline.processes import end_with_parent

if __name__ == "__main__":
    end_with_parent(int(sys.argv.pop(1)))
    logging.disable(logging.INFO)  # a line for each unit would bury the link in the terminal
    main()
