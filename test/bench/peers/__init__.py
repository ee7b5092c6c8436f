"""The programs that wavegate is timed beside, each with its best honest settings."""
