"""When the messages of a conversation were said."""

from datetime import datetime, time, tzinfo
from typing import NamedTuple

from wikifold.base.clock import day, is_in_future, localize, now, offset_minutes, plausible_time
from wikifold.wiki.transcripts.conversation import Conversation


class MessageDate(NamedTuple):
    """The columns of `DatedRow`."""

    said_at: datetime
    utc_offset: int
    date_assumed: bool
    undated: bool

    @property
    def may_be_now(self) -> bool:
        """Whether it is a live message's arrival, or today's date with no time."""
        if self.date_assumed:
            return not self.undated
        return self.said_at.time() == time() and self.said_at.date() == now().astimezone(self.said_at.tzinfo).date()


def with_local_dates(conversation: Conversation, zone: tzinfo) -> Conversation:
    """The conversation with each of its dates as a wiki in this zone reads it."""
    messages = [
        message.model_copy(update={"at": localize(message.at, zone)}) if message.at else message
        for message in conversation.messages
    ]
    occurred_at = conversation.occurred_at and localize(conversation.occurred_at, zone)
    return conversation.model_copy(update={"messages": messages, "occurred_at": occurred_at})


def message_dates(conversation: Conversation, arrival: datetime, zone: tzinfo, *, imported: bool) -> list[MessageDate]:
    """For each message its own date, else the conversation's, else that of the nearest message that has one.

    Otherwise a live message was said as it arrived. One that was `imported` may be of any age, and so may one whose
    only date lies in the future. The conversation has been through `with_local_dates`.
    """
    own_dates = [plausible_time(message.at, arrival) for message in conversation.messages]
    started_at, nearest = plausible_time(conversation.occurred_at, arrival), next(filter(None, own_dates), None)
    arrived = localize(arrival, zone)
    dates = []
    for message, own_date in zip(conversation.messages, own_dates, strict=True):
        nearest = own_date or nearest
        if date := own_date or started_at or nearest:
            dates.append(MessageDate(date, offset_minutes(date), date_assumed=False, undated=False))
        else:
            undated = imported or bool(message.at or conversation.occurred_at)
            dates.append(MessageDate(arrived, offset_minutes(arrived), date_assumed=True, undated=undated))
    return dates


def future_date_warning(conversation: Conversation, arrival: datetime) -> str | None:
    """What to tell a sender whose dates `message_dates` does not believe."""
    for moment in filter(None, [conversation.occurred_at, *(message.at for message in conversation.messages)]):
        if is_in_future(moment, arrival):
            return future_date_notice(moment)
    return None


def future_date_notice(moment: datetime) -> str:
    return (
        f"The date {day(moment)} is in the future, so it was not used. "
        "Messages with no other date are filed as undated, and replace nothing that has a date."
    )
