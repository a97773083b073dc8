"""What the searches in chats and in memory count as a word, and as a match."""
