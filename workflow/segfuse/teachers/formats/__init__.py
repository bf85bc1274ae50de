"""Loading networks whose code comes from elsewhere."""
