"""The mathematics. Knows nothing of text, files or terminals."""
