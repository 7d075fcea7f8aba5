"""The export of a campaign's current rules as a rule file."""

from collections.abc import Iterator

from ..storage.stored_history import StoredHistory


def export_rule_file(history: StoredHistory) -> Iterator[str]:
    """Yield the text of the rule file in effect in `history`, or of one that extends its Python ruleset."""
    texts = history.get_rule_texts()
    if len(texts) == 1:
        yield texts[0]
    elif texts:  # Merge the file with those that it extends. Comments are lost.
        import tomli_w  # These two imports would slow start-up.

        from campaign_journal.domain.rule_files.loader import merge_rule_files, parse_rule_file

        yield tomli_w.dumps(
            merge_rule_files([parse_rule_file(text, "The rule file") for text in texts]), multiline_strings=True
        )
    else:
        yield f"# {history.ruleset.title} is written in Python. Add your table's fields, tables and procedures below,\n"
        yield f'# and then: campaign adopt FILE\nextends = "{history.ruleset.name}"\n'
