"""The HTTP side: the sign-in gate, its pages, and the server."""
