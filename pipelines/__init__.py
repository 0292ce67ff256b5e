"""The `zsar` command: options, progress and output. No model logic."""
