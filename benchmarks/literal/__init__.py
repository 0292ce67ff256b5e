"""The models written straight from their equations, with no shared code: oracles for tests, baselines for timing."""
