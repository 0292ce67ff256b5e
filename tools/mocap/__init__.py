"""From motion capture to labelled 2D windows, for training the movement network."""
