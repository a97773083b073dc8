"""When a reminder is due, from English words. Every word must be understood; none is guessed."""
