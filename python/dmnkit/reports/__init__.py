"""Pictures, text and HTML pages for people to read."""
