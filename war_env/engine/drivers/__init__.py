"""What does Python call? One loop for each door."""
