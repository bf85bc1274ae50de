"""What a network learns from, and by which loss."""
