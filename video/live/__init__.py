"""Video that is still coming: from a camera's address, a pipe or a growing file."""
