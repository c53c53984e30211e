"""The parts of GitHub's JSON that other forges have adopted."""
