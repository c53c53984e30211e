"""How a program starts and stops: flags, the config file, logging, signals and exit codes."""
