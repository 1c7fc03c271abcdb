"""What a user may assume of a function, and how an island is searched and proved under that."""
