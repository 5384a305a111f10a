"""When the messages of a conversation were said."""

from datetime import datetime

from wikifold.transcripts.conversation import Conversation


def message_dates(conversation: Conversation, arrival: datetime) -> list[tuple[datetime, bool]]:
    """When each message was said, and whether that is only assumed."""
    nearest = next((message.at for message in conversation.messages if message.at), None)
    dates = []
    for message in conversation.messages:
        nearest = message.at or nearest
        known = message.at or conversation.occurred_at or nearest
        dates.append((known or arrival, known is None))
    return dates
