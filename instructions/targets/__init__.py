"""Where an instruction can be sent."""
