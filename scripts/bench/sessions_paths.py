"""More paths."""
