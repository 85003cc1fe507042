"""From a stream's rows to its sinks."""
