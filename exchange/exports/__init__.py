"""A study's tables as files that import back with the same meaning."""
