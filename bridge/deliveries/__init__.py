"""The durable outbox of turns to type into chats."""
