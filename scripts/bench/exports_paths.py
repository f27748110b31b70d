"""The paths of platform exports."""
