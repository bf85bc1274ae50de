"""Files on disk: written whole, known by their content, and never lost."""
