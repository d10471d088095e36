"""What a zome is written against."""
