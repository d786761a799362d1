"""Deep material networks for short-fiber plastics."""
