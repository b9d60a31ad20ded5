"""What a report says: each module makes the tables and findings of one section."""
