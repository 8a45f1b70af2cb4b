"""What every layer uses: arrays, errors, files and limits."""
