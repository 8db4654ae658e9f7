"""One module per subcommand. They hold no logic of their own."""
