"""Self-contained HTML pages about a run, or about a grid of runs."""
