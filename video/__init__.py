"""Videos in, features out: frames by playing time, the encoders that read them, and their cache."""
