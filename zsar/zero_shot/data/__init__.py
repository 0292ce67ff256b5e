"""What is read and kept on disk: data sets, splits, matrices and search indexes."""
