"""What planning reads from the user's own files."""
