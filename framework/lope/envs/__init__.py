"""The batched environment interface, its spaces, and Gymnasium in and out."""
