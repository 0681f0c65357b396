"""Programs the switches and answers their digests."""
