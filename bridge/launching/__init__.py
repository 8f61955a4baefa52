"""Loading the paired extension from outside: into a browser that Conductor starts, or one that already runs."""
