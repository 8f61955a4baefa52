"""What is done to a thread as a whole: binding, unbinding and killing it, and settling its orphans."""
