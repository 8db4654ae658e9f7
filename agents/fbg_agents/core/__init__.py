"""What an agent is: its interface, its declarations and its compiled form."""
