"""Building a run's parts, the loop, and launching it."""
