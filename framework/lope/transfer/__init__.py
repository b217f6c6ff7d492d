"""Starting a run from another: matching by name, distilling, and carried experience."""
