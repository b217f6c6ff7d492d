"""A robot's task as named pieces, and the environment that runs them."""
