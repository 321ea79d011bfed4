"""Judge runs: what is asked, under which policy, and how the replies are read."""
