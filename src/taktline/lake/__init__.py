"""Delta tables, and SQL over them."""
