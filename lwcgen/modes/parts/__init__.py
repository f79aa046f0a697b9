"""What several modes are made of."""
