"""Setting up chat clients: their configs, hooks and skills."""
