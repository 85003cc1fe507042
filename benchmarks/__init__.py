"""Measures Taktline beside its peers: `make bench`."""
