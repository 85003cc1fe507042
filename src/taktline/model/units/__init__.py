"""Units of measure: how they are spelled, found in headers, and converted."""

from taktline.model.units.conversions import UNCHANGED, Conversion, conversion
from taktline.model.units.headers import known_unit, split_unit

__all__ = ["UNCHANGED", "Conversion", "conversion", "known_unit", "split_unit"]
