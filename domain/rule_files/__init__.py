"""Games written as rule files. A file is compiled once, in stages:

1. `loader` parses the TOML and validates its shape against `schema`.
2. `declarations` and `templates` turn it into a typed tree, which a `rulebook.Rulebook` holds.
3. `resolver` gives each name a type and a closure that reads it.
4. `text_compiler` and `step_compiler` build closures from those, and `program` caches them.
5. `interpreter` runs the compiled steps, and `layer` plugs them into the game's ruleset.

`checker` runs stages 3 and 4 on the whole file and collects their `diagnostics`. Play runs the same code, on demand.
"""
