"""Find and read data sets: files, folders, archives and the Hub."""
