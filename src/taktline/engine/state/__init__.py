"""What a pipeline remembers on disk."""
