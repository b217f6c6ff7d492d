"""Warm starts and pipelines."""
