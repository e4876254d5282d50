"""Text: written token by token, or corrected word by word."""
