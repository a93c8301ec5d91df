"""The default strategy: guide, sketch, recommend, screen, verify."""
