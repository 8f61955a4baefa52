"""What the primer says about the project, so that the model need not spend its first messages on finding out."""
