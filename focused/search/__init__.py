"""Search services that supply seeds, one module each."""
