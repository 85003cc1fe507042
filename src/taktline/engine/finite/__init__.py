"""Runs over finished files, and the rules for running twice."""
