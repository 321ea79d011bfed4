"""File formats in and out, and the sample study."""
