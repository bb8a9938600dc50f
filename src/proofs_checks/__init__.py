"""Machine checks of the paper."""
