"""What a finished table settles."""
