"""What is kept of a stream, in bounded memory. Every part is immutable and can be merged."""
