"""One module per protocol: its source and its sink."""
