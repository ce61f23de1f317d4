"""Workers that are built once and take job after job, and what happens when one fails."""
