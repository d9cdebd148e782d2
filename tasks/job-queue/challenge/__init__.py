"""Background jobs for an asyncio service."""
