"""What this machine offers."""

import joblib


def usable_cores() -> int:
    """Within this process's affinity, and within a container's CPU limit."""
    return joblib.cpu_count()
