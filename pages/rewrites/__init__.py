"""Draft, type or import rewrites, see where each stands, and replace the rejected ones."""

from pages.rewrites.drafts import redraft_button
from pages.rewrites.page import render

__all__ = ["redraft_button", "render"]
