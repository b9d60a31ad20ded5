"""One module for each family. A module defines `FAMILY`, and needs no registration."""
