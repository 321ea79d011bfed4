"""The annotation desk: what each rater is asked next, and what becomes of the answer."""
