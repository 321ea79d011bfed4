"""Timings and simulations; see docs/benchmarks.md."""
