"""Looks at the start of a source, and says what it holds and which pipeline would read it."""
