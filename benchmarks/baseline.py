"""The baseline: our events in a stock eventsourcing Aggregate, with the default transcoder.

It does no parsing, deciding or hashing, and its `apply` does less than ours.
"""

from typing import override

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate
from pydantic_core import to_jsonable_python


class Campaign(Aggregate):
    def __init__(self):
        self.sheets = {}

    class FactRecorded(Aggregate.Event):
        kind: str
        facts: dict

        @override
        def apply(self, campaign):
            facts = self.facts
            if "sheet" in facts:
                campaign.sheets[str(facts["who"])] = dict(facts["sheet"])
            elif "field" in facts and "amount" in facts:
                sheet = campaign.sheets[str(facts["who"])]
                sheet[facts["field"]] = sheet.get(facts["field"], 0) + facts["amount"]

    @override
    def collect_events(self):
        """Return and clear the pending events in linear time.

        The stock method is quadratic, which would bias the comparison.
        """
        events = list(self.pending_events)
        self.pending_events.clear()
        return events

    def record_facts(self, facts):
        for kind, data in facts:
            self.trigger_event(self.FactRecorded, kind=kind, facts=data)


class PlainApplication(Application):
    pass


class SnapshottingApplication(Application):
    snapshotting_intervals = {Campaign: 100}  # noqa: RUF012


def open_application(application_type, path):
    """Return an instance of `application_type` on the SQLite file `path`."""
    return application_type(env={"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": str(path)})


def serialize_events(events):
    """Return the class name and JSON data of each of `events`."""
    return [(type(event).__name__, to_jsonable_python(vars(event))) for event in events]
