"""Random command lines for a party of four. Many are refused, which is part of the test."""

from functools import partial

from support import rule_file_play

NAMES = ("Ash", "Bo", "Cy", "Di")
SKILLS = ("lucky", "sorcery", "farming", "fishing", "hunt", "bushcraft", "frugal", "bargaining", "storytelling")
SHEET_GENERATORS = {
    "murdham": lambda rng: (
        f"str={rng.randint(2, 9)} agi={rng.randint(2, 9)} wit={rng.randint(2, 9)} coins={rng.choice((0, 3, 70, 200))} "
        f"rations={rng.randint(0, 3)} waterskins={rng.randint(0, 2)} camping_kits={rng.randint(0, 2)} "
        f"skills={','.join(rng.sample(SKILLS, rng.randint(1, 3)))} "
        + rng.choice(("fishing_kits=1 cooking_kits=1", "trapping_kits=1", "animal=yes", "follows=Ash wage=4", ""))
    ),
    "sunder": lambda rng: (
        f"tier={rng.randint(0, 3)} marks={rng.randint(1, 9)} nerve={rng.randint(2, 12)} heart={rng.randint(2, 12)} "
        f"heart.die={rng.choice((4, 6))} beats={rng.choice((0, 4, 9, 250))} knacks=lore gear=axe damaged=axe "
        "rest_actions=brew"
    ),
    "freeform": lambda rng: f"hp={rng.randint(1, 9)} max_hp=9 coins={rng.randint(0, 9)}",
}
SHARED_COMMANDS = (
    *("add {who} {sheet}", "away {who}", "back {who}", "back {who}", "rename {who} {other}x", "session"),
    *("note ho", "note --secret hush", "reveal {entry}", "roll 2d6! --by {who}", "roll d20 --secret", "track luck"),
    *("note [[{who}]] hums", "topic {who} --alias Hum --secret", "quest Q", "quest Q --secret", "quest Q --done"),
    *("adjust {who} luck+d4", "track luck --min -{n} --max 4", "track luck --spent", "split {n} luck"),
    *("adjust party luck-d4+@luck --for omens", "adjust {who},{other} luck+d4 --each", "adjust party luck=max"),
    *(
        "adjust {who} gear+axe:{n},rope",
        "adjust party gear+torch:d4",
        "adjust {who} gear-axe",
        "adjust {who} gear=rope",
    ),
    *("adjust {who} gear+axe:{n} luck+{n} --duration {n}", "adjust party mood=grim luck=2 --until dawn --for Hex"),
    *("adjust {who} --end Hex", "adjust {who} gear-axe --duration 1d", "track wand --recharge dawn --regain d4"),
    *("adjust {who} wand={n}", "adjust party wand-1", "give {who} {other} wand=all"),
    *("sync-sheet {who} luck={n} gear+axe:{n} --source s{n}", "sync-sheet {who} gear-axe name={other}y"),
    *("give {who} {other} gear=axe", "give {who} {other} all", "give {who} Cart all", "give Cart {who} all"),
    *(
        "add Cart --stash gear=axe:2",
        "split d6 luck {who} {other} --from Cart",
        "die {who} fell",
        "adjust {who} dead=no",
    ),
    *(
        "track mood --text",
        "track mood --list",
        "adjust {who} mood=glum",
        "adjust party mood+wry",
        "adjust party mood-wry",
    ),
)
GAME_COMMANDS = {
    "murdham": (
        *("rest", "rest", "rest", "rest {who}", "rest --skip {who}:eat --camp", "watch travel", "watch guard {who}"),
        *("forage", "forage {who} --pick prey", "forage {who}", "choose {who} water", "butcher {who} --str {n}"),
        *("go Oakby --town", "go Fen {who} --wild", "watch travel --to Waste --barren", "refill", "downtime {who}"),
        *("grant", "advance {who} --raise str,wit --force --why so", "advance {who} --omen", "check {who} wit"),
        *("afflict {who} sore --until rest", "afflict {who} dazed --until watch", "cure {who} sore"),
        *("adjust {who} health-d6 coins+{n}", "adjust {who} str-d4", "adjust {who} str+3 agi+3 wit+3 rations+2"),
        *("adjust {who} follows={other}", "give {who} {other} coins={n}", "give {who} {other} waterskins=1"),
        *("rule share=no meal_price={n}", "rule partial_rest=yes", "retire {who}"),
        *("split 3d6 coins", "adjust party health-d4", "adjust Cart rations+{n} waterskins+1"),
        *("weather rain", "weather hot", "weather cold", "weather clear", 'adjust {who} gear+"warm clothes"'),
        *("watch shelter", "watch hustle", "watch travel --to Fen --wild --guide {who}", "check {who} {other} agi"),
        *("adjust {who} max_str+2 str+2 --duration {n}", "adjust {who} rations+{n} waterskins+1 --until rest"),
        *("rest --perform {who}", "rest --milk {who}", "afflict {who} groggy --until rest", "adjust {who} omens=0"),
        *("adjust party health=max", "adjust party health+{n}", "adjust {who} wage={n} perishables+{n}"),
    ),
    "sunder": (
        *("short-rest", "short-rest", "long-rest", "long-rest {who}", "end-rest", "end-rest", "end-rest --interrupted"),
        *(
            "relief {who} nerve",
            "recover {who} heart",
            "heal {who}",
            "repair {who} axe --using lore",
            "train {who} lore",
        ),
        *(
            "craft {who} boat --using lore --needs 2",
            "learn {who} P{n} --cost {n}",
            "keep-watch {who}",
            "prepare {who}",
        ),
        *("prepare {who}", "feature {who} brew", "mend {who} nerve", "buy {who} A{n} --cost {n}", "pass {n}"),
        *("pass {n}5m", "adjust {who} exhaustion+1 max_marks+{n} nerve+1 --until short-rest"),
        *("test {who} nerve --knack lore", "test {who} heart --risk 1", "flavor {who}", "give {who} {other} gear=axe"),
        *(
            "adjust {who} marks-d6",
            "adjust {who} nerve.resistance-1",
            "adjust {who} heart.stress+1",
            "adjust {who} tier+1",
        ),
        "rule short_rest_actions={n}",
        *("damage {who} nerve 4d10", "damage {who} heart {n}0 --proof --condition cursed", "fallout {who} heart major"),
        *("adjust {who} exhaustion={n}", "adjust {who} conditions=", "adjust {who} level+{n} marks+{n}"),
        *("level {who} tank --raise heart --knack K{n}", "level {who} face --raise marks --perk Drive --in nerve"),
        *("learn {who} Drive --in heart", "flavor {who} --from {other}"),
    ),
    "freeform": (
        *("adjust {who} hp-d6", "adjust {who} hp+d6 max_hp-1", "give {who} {other} coins={n}") * 3,
        *("adjust party hp-2d6/2", "adjust party hp=max", "adjust {who} coins=-{n}", "split 2d6 coins --from {who}"),
    ),
}
NUMBER_FIELDS = {
    "murdham": ("str", "health", "coins", "water", "perishables", "omens"),
    "sunder": ("marks", "beats", "nerve.stress"),
    "freeform": ("hp", "coins"),
}
for game in rule_file_play.GAMES:
    SHEET_GENERATORS[game], NUMBER_FIELDS[game] = (
        partial(rule_file_play.generate_sheet, game),
        rule_file_play.sample_number_fields(game),
    )


def generate_setup_script(ruleset, rng):
    """Return a script that starts a campaign of `ruleset` with three random characters."""
    sheets = [SHEET_GENERATORS[ruleset](rng) for _ in NAMES[:3]]
    adds = [f"add {name} {sheet}" for name, sheet in zip(NAMES, sheets, strict=False)]
    extras = [line for line in ("track luck --max 9", "add Cart --stash gear=axe:2") if rng.random() < 0.7]
    return "\n".join(
        [
            f"new Random --rules {rule_file_play.format_rules_argument(ruleset)}",
            adds[0].replace("follows=Ash", ""),
            *adds[1:],
            *extras,
        ]
    )


def generate_command(ruleset, rng, head):
    """Return a random command line for a journal of `ruleset` that has `head` entries."""
    who, other = rng.sample(NAMES, 2)
    if ruleset not in GAME_COMMANDS and rng.random() < 0.7:
        return rule_file_play.generate_command(ruleset, rng, who, other)
    line = rng.choice(
        rng.choice(
            (
                SHARED_COMMANDS,
                GAME_COMMANDS.get(ruleset) or (*SHARED_COMMANDS, "adopt 5e", "adopt cairn", "adopt mausritter"),
            )
        )
    )
    return line.format(
        who=who, other=other, n=rng.randint(1, 6), entry=rng.randint(1, head), sheet=SHEET_GENERATORS[ruleset](rng)
    )


def generate_correction(ruleset, rng, head):
    """Return a random `undo`, `redo`, `amend` or `insert` line for a journal that has `head` entries."""
    options = rng.choice(
        (
            "",
            "--roll-missing",
            "--cascade",
            "--cascade --roll-missing",
            "--keep",
            "--keep --roll-missing",
            "--keep --cascade --roll-missing",
        )
    )
    entry = rng.choice((rng.randint(1, head), max(1, head - rng.randint(0, 4))))
    return rng.choice(
        (
            *(f"undo {options}", f"redo {options}", f"undo {entry} {options}", f"undo {entry} {options}"),
            f"undo {entry}..{min(head, entry + rng.randint(1, 3))} {options}",
            f"amend {entry} {rng.choice((*NUMBER_FIELDS[ruleset], 'luck'))}={rng.randint(0, 2)} {options}",
            f"amend {entry} --dice {rng.randint(1, 4)} {options}",
            f"amend {entry} {options} -- {generate_command(ruleset, rng, head)}",
            f"insert {entry} {options} -- {generate_command(ruleset, rng, head)}",
        )
    )
