"""Drafting, screening and replacing the rewrites of a policy."""
