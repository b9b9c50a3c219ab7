"""Pictures of who calls whom."""
