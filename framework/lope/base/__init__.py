"""What every layer uses: errors, settings, saved state, files and seeds."""
