"""Tests of agreement, adjudication, quality, results and the card's formats."""
