"""Time order within each key, for sorted files, unsorted files and live streams."""
