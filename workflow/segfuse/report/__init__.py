"""Scores, for programs and for people."""
