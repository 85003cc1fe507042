"""The words that every other package shares: batches, fields, time, errors and plugin contracts."""
