"""The table of what each address has been told, so that nothing is sent to it twice."""

from sqlmodel import Field

from benchfleet_coordinator.store.columns import TableRow


class Announcement(TableRow, table=True):
    """One fact, such as a regression between two commits, that was sent to one address."""

    __tablename__ = "announcements"

    repository_id: str = Field(foreign_key="repositories.id", primary_key=True)
    subject: str = Field(primary_key=True)
    """What the fact is about, such as a series."""
    secret: str = Field(primary_key=True)
    """The name of the secret that holds the address."""
    key: str = Field(primary_key=True)
    """Tells it from the subject's other facts."""
