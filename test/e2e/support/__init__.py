"""What the end-to-end tests are written with. conftest.py offers it as fixtures, and shows a whole test."""
