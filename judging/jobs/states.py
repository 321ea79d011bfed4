"""Where a job stands."""

READY, RUNNING, PAUSED, CANCELLED, DONE = "ready", "running", "paused", "cancelled", "done"
# Halted by itself with calls still owed. Its message says why.
STOPPED = "stopped"
# Never stored: a running job whose processes are all gone, and a halted one whose last calls are still out.
INTERRUPTED, FINISHING = "interrupted", "finishing"
