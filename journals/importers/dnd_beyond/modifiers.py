"""Find the modifiers and customizations that apply to a D&D Beyond character."""

from collections.abc import Iterator

from ..json_values import Record, get_integer, get_records, get_text


class Modifiers:
    """The active modifiers of the character in `record`. `classes` has its classes, the starting class first."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.classes = sorted(get_records(record, "classes"), key=lambda entry: not entry.get("isStartingClass"))
        self._modifiers = list(self._iter_active_modifiers())

    def _iter_active_modifiers(self) -> Iterator[Record]:
        """Yield the modifiers that apply, each with its category under the key `category`."""
        inactive_ids = self._find_inactive_feature_ids()
        for category in ("race", "class", "background", "feat", "condition"):
            for modifier in get_records(self._record["modifiers"], category):
                is_multiclass_excluded = (
                    category == "class"
                    and modifier.get("availableToMulticlass") is False
                    and self.find_granting_class(modifier) not in (None, self.classes[0])
                )
                if not is_multiclass_excluded and not (
                    category == "class" and modifier.get("componentId") in inactive_ids
                ):
                    yield modifier | {"category": category}
        for item in get_records(self._record, "inventory"):
            definition = item["definition"]
            is_worn = item.get("equipped") or definition.get("canEquip") is False
            if (
                is_worn
                and not definition.get("isConsumable")
                and (item.get("isAttuned") or not definition.get("canAttune"))
            ):
                modifiers = get_records(definition, "grantedModifiers") or [
                    modifier
                    for modifier in get_records(self._record["modifiers"], "item")
                    if modifier.get("componentId") == definition.get("id")
                ]
                yield from (modifier | {"category": "item"} for modifier in modifiers)

    def _find_inactive_feature_ids(self) -> set[int]:
        """Return the IDs of class features that are above the class's level, or replaced by optional features."""
        replaced = get_records(self._record, "optionalClassFeatures")
        return {feature["affectedClassFeatureId"] for feature in replaced if feature.get("affectedClassFeatureId")} | {
            get_integer(feature, "id")
            for entry in self.classes
            for feature in list_features(entry)
            if get_integer(feature, "requiredLevel") > get_integer(entry, "level")
        }

    def find_granting_class(self, modifier: Record) -> Record | None:
        """Return the entry of `classes` that has the feature which grants `modifier`, or None."""
        feature_id = modifier.get("componentId")
        return next(
            (
                entry
                for entry in self.classes
                if any(feature.get("id") == feature_id for feature in list_features(entry))
            ),
            None,
        )

    def find_by_type(self, modifier_type: str, *subtypes: str) -> list[Record]:
        """Return the modifiers that have `modifier_type` and one of `subtypes`."""
        return [
            modifier
            for modifier in self._modifiers
            if modifier.get("type") == modifier_type and modifier.get("subType") in subtypes
        ]


def get_customizations(record: Record, type_id: int) -> dict[str, Record]:
    """Return the values that the player has entered in `record` for `type_id`, by the ID of the customized object."""
    return {
        get_text(entry, "valueId"): entry
        for entry in get_records(record, "characterValues")
        if entry.get("typeId") == type_id and entry.get("value") is not None
    }


def list_features(class_entry: Record) -> list[Record]:
    """Return the definitions of the features of `class_entry` and its subclass, at every level."""
    return [
        *(feature["definition"] for feature in get_records(class_entry, "classFeatures")),
        *get_records(class_entry, "definition.classFeatures"),
        *get_records(class_entry, "subclassDefinition.classFeatures"),
    ]
