"""What a requester believes about the items, and how one answer changes it."""
