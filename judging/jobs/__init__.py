"""Durable jobs: any work that is a list of model calls, each to be answered once."""
