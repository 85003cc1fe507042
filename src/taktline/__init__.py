"""Taktline: from shop-floor signals to per-cycle answers in an open lake."""
