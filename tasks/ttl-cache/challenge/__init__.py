"""Exchange rates behind a small cache."""
