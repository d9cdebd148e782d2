"""The directory of a company: its users, teams and projects."""
