"""Pure functions over data frames; no I/O."""
