"""Private details in texts: finding them, putting placeholders in their place, and mapping tokens between the two."""
