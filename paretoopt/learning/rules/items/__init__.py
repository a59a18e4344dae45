"""The accounts rule for arms that are evaluated on the same items."""
