"""Many runs at once: pipelines, sweeps and searches, in local processes or on Ray."""
