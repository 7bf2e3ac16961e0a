"""The players that come with the package."""
