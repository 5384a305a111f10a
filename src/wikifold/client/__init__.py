"""What runs on a user's machine and talks to the service: the REST client, folder sync, hooks and `connect`."""
