"""What a user can do, once, for the command line and Python."""
