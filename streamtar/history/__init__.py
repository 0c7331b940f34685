"""What happened when: the timeline, windows on it, the stream's clock, and watches."""
