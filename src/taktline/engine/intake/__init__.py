"""From a source's files or messages to timed rows."""
