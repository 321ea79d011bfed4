"""Accounts, studies, queues, certification, ambiguity and adjudication."""
