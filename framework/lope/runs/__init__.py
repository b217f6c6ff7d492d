"""The run folder, and what is done with one: loading, evaluating and playing."""
