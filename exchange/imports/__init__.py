"""All-or-nothing imports of files into a study."""
