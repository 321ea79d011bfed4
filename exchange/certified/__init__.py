"""The certified rewrite set: its format, and how it is built, verified, reshaped and imported."""
