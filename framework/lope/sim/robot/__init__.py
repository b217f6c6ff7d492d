"""Reading someone's MJCF or URDF file, and working out what it does not say."""
