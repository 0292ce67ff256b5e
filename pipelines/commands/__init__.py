"""One module for each group of commands. Each imports the API only when it runs, so --help is quick."""
