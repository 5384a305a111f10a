"""What has been copied to other services."""
