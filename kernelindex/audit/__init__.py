"""Flag claims that deserve a second look, and explain each flag."""
