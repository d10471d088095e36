"""The subcommands. Each has `configure(parser)`, and `run(arguments)`, which gives the exit status."""
