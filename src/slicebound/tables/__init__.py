"""From stored arrays to the rows of the result tables."""
