"""From a video's features to each label's score: scorers, the ranker that fuses them, and how many frames to use."""
