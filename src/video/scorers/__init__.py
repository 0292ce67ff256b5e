"""Models that say which objects a frame shows."""
