"""What a host keeps about a room of phones."""
