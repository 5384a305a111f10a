"""What each screen of the web view and the in-chat views shows, read with the access checks."""
