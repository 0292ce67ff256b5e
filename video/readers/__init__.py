"""Decoders. Each turns a file into upright RGB frames with their playing times."""
