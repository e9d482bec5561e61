"""The mathematics. No files and no threads."""
