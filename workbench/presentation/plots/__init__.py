"""The figures. Only `canvas` imports matplotlib, so that printing a result never waits for it."""
