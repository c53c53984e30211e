"""The work of the GitHub Action. action.yml only installs benchctl and moves files."""
