"""Text rendering that the views share: event renderers, spans, escaping and inflection."""
