"""Networks that turn frames into features, and the loading, compiling and running of them."""
