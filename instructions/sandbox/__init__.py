"""Running commands: confinement, limits and the end of whole process trees."""
