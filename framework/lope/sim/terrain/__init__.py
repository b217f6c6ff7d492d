"""Uneven ground: its settings, where its heights come from, and putting a robot on it."""
