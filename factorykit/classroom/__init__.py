"""What a teacher hands back: marks in the platform's own roster, and feedback for each student."""
