"""Figures of runs, and the HTML page that holds them."""
