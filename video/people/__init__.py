"""People over time: finding them, following them, and estimating their poses."""
