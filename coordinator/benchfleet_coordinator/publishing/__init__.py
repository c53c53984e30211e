"""Publishing results to a git branch and to the Hugging Face Hub."""
