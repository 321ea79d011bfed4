"""The one path by which Evenhand calls a model."""
