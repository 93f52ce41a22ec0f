"""`Index` and its jobs. Each joins several stages, such as fetching, reading and storing."""
