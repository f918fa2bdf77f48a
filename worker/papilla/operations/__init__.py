"""What Papilla does for its users, written once for the tasks, the web and the command line."""
