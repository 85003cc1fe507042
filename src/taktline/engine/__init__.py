"""Runs a checked pipeline, and keeps its promises through stops and crashes."""
