"""Every stock algorithm and part. Each module is a plugin, registered like any other."""
