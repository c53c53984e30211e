"""Messages to chat, mail and webhooks, sent by Apprise."""
