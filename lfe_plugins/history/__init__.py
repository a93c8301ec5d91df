"""Features that sum up an entity's past."""
