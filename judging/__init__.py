"""Model calls, rewrite drafting, runs, cards and self-play audits."""
