"""Units of measure: how they are spelled, found in headers, and converted."""

from taktline.model.units.conversions import (
    UNCHANGED,
    Conversion,
    contradicts,
    conversion,
    difference,
    has_offset,
    is_difference,
    same_unit,
)
from taktline.model.units.headers import known_unit, split_unit

__all__ = [
    "UNCHANGED",
    "Conversion",
    "contradicts",
    "conversion",
    "difference",
    "has_offset",
    "is_difference",
    "known_unit",
    "same_unit",
    "split_unit",
]
