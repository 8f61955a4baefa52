"""Who may do what: tokens, one-time codes and the operator account."""
