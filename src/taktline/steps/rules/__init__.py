"""Steps that harmonise rows."""
