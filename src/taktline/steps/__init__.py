"""What a pipeline does to its rows. A step has no I/O and no clock."""
