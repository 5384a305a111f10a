"""What is kept of Markdown folders."""
