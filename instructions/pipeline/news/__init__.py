"""The section "Since your last message": what a model could not know, told in the reply that it gets anyway."""
