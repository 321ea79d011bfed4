"""One small reader per trajectory format."""
