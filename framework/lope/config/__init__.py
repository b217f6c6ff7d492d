"""From what the user asks for to a complete, checked description of a run."""
