"""What all four models share: graph convolution, the training loop and the checkpoint format."""
