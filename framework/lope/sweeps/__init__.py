"""Many runs at once: seeds, grids and searches, in local processes or on Ray."""
