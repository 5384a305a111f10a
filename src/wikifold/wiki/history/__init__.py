"""What changed, who changed it and why; and taking a change back."""
