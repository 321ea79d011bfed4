"""Model calls, jobs and judge runs."""
