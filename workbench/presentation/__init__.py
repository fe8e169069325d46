"""Every table, figure and sentence, and the media that render them."""
