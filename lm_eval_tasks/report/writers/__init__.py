"""How a report looks: each module writes a document in one format."""
