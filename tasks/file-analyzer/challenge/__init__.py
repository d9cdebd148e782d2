"""Line, word and byte counts for many files."""
