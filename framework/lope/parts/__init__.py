"""What plugins implement and offer, and the registry that finds them."""
