"""Videos in, features out: frames by playing time, segments, object scorers and their cache."""
