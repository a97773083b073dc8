import pytest

from relay import Assistant, Conversation, ManifestError, Relay
from relay.authoring.examples import offline
from relay.conversation.messages import Progress
from relay.loader.checks.warnings import warnings
from relay.models.model import Profile
from relay.testing import ScriptedModel
from tests.support import manifest
from tests.support.desk import desk_manifest


def with_steps(*steps, args=("a",), **fields):
    arguments = [one if isinstance(one, dict) else {"name": one} for one in args]
    return {"name": "go", "args": arguments, "steps": list(steps), **fields}


async def test_the_user_approves_the_real_write(assistant, desk):
    helper = assistant("!desk add-tag ticket=1 tag=new")
    turn = await helper.ask("Tag it")
    assert turn.approval.request.startswith(f"PATCH {desk.url}/tickets/1")
    assert '{"tags":["old","new"]}' in turn.approval.request
    assert desk.writes == []
    await helper.ask(turn.approval.allow(), turn.conversation)
    assert desk.tickets[1]["tags"] == ["old", "new"]


async def test_data_that_changed_during_the_pause_is_asked_about_again(assistant, desk):
    helper = assistant("!desk add-tag ticket=1 tag=new")
    turn = await helper.ask("Tag it")
    desk.tickets[1]["tags"].append("theirs")
    turn = await helper.ask(turn.approval.allow(), turn.conversation)
    assert desk.writes == []
    assert "has changed" in turn.approval.concern
    await helper.ask(turn.approval.allow(), turn.conversation)
    assert desk.tickets[1]["tags"] == ["old", "theirs", "new"]


async def test_a_hidden_command_is_for_steps_alone(relay, desk):
    result = await relay.execute("!desk set id=1 title=x", approve=True)
    assert result.status == "invalid"
    assert "!desk set" not in relay.prompt()
    assert "desk__set" not in str(relay.tools())


async def test_a_filter_uses_an_argument(relay, desk):
    desk.people.append({"id": 99, "name": "other", "args": {"to": "other"}})
    result = await relay.execute("!desk assign ticket=2 to=red", approve=True)
    assert result.status == "ok"
    assert desk.tickets[2]["owner"] == 10


@pytest.mark.parametrize(("name", "choice"), [("nobody", "red"), ("twin", "12")])
async def test_a_lookup_without_one_match_tells_the_choices(relay, desk, name, choice):
    result = await relay.execute(f"!desk assign ticket=2 to={name}", approve=True)
    assert result.status == "invalid"
    assert choice in result.text
    assert desk.writes == []


@pytest.mark.parametrize(
    "expression",
    [
        "found[?name == args.a].id | [0]",
        "found[].id",
        "found[?id > `99`] | [0].id",
        "found[?id > `99`].id",
    ],
)
async def test_no_expression_picks_one_of_several_or_none(relay_with, desk, expression):
    write = {"call": "set", "with": {"id": "`1`", "owner": expression}}
    relay = await relay_with(with_steps({"as": "found", "call": "people"}, write))
    result = await relay.execute("!desk go a=twin", approve=True)
    assert result.status == "invalid"
    assert desk.writes == []


async def test_an_optional_lookup_is_left_out_with_its_argument(relay_with, desk):
    values = {"id": "`1`", "title": "'x'", "owner": "found[?name == args.a].id"}
    relay = await relay_with(
        with_steps({"as": "found", "call": "people"}, {"call": "set", "with": values})
    )
    result = await relay.execute("!desk go", approve=True)
    assert result.request.body == b'{"title":"x"}'


async def test_a_lookup_reads_every_page(relay_with, desk):
    desk.tickets |= {id: {"id": id, "title": f"Ticket {id}"} for id in range(41, 400)}
    close = {"call": "close", "with": {"id": "all[?title == args.a].id"}}
    relay = await relay_with(with_steps({"as": "all", "call": "list"}, close))
    await relay.execute('!desk go a="Ticket 377"', approve=True)
    assert desk.writes == ["POST /tickets/377/close"]


async def test_a_failure_says_which_steps_ran(relay, desk):
    desk.broken.add("PATCH /tickets/41")
    result = await relay.execute("!desk file title=x tag=y", approve=True)
    assert result.status == "failed"
    assert "step 2 of 2, set. Steps that ran: create. Their changes stand" in result.text
    assert "locked" in result.text


async def test_a_write_that_needs_an_earlier_write_is_asked_about_after_it(assistant, desk):
    helper = assistant("!desk file title=x tag=y")
    turn = await helper.ask("File it")
    turn = await helper.ask(turn.approval.allow(), turn.conversation)
    assert "/tickets/41" in turn.approval.request
    turn = await helper.ask(turn.approval.allow(), turn.conversation)
    assert desk.writes == ["POST /tickets", "PATCH /tickets/41"]
    assert turn.results[0].status == "ok"


async def test_declining_a_later_write_reports_the_earlier_one(assistant, desk):
    helper = assistant("!desk file title=x tag=y")
    turn = await helper.ask("File it")
    turn = await helper.ask(turn.approval.allow(), turn.conversation)
    turn = await helper.ask(turn.approval.decline(), turn.conversation)
    assert "not to be repeated (1): create" in turn.results[0].text
    assert desk.writes == ["POST /tickets"]


async def test_writes_whose_values_are_known_share_an_approval(relay_with, desk):
    steps = [{"call": name, "with": {"id": "args.a"}} for name in ("close", "drop")]
    helper = Assistant(ScriptedModel("!desk go a=3", "Done."), await relay_with(with_steps(*steps)))
    turn = await helper.ask("Go")
    assert turn.approval.effect == "destructive"
    await helper.ask(turn.approval.allow(), turn.conversation)
    assert desk.writes == ["POST /tickets/3/close", "DELETE /tickets/3"]


async def test_a_later_lookup_that_misses_holds_back_the_first_write(relay_with, desk):
    steps = [
        {"as": "found", "call": "people"},
        {"call": "close", "with": {"id": "`1`"}},
        {"call": "set", "with": {"id": "`1`", "owner": "found[?name == args.a].id"}},
    ]
    result = await (await relay_with(with_steps(*steps))).execute("!desk go a=nobody", approve=True)
    assert result.status == "invalid"
    assert desk.writes == []


async def test_outside_a_chat_a_half_done_call_is_not_left_pending(relay, desk):
    async def approve(request):
        return True if request.command == "create" else None

    result = await relay.execute("!desk file title=x tag=y", approve=approve)
    assert result.status == "failed"
    assert "Steps that ran: create" in result.text


async def test_a_crash_after_any_message_repeats_no_write(relay, desk):
    whole = await Assistant(ScriptedModel("!desk file title=x tag=y", "Done."), relay).ask(
        "Go", approve=True
    )
    messages = whole.conversation.messages
    for length, last in enumerate(messages[:-1], 1):
        if not isinstance(last, Progress):
            continue
        desk.requests.clear()
        conversation = Conversation(messages=messages[:length])
        await Assistant(ScriptedModel("Done."), relay).ask(None, conversation, approve=True)
        goes_on = (last.step, last.status) == (0, "ok")
        assert desk.writes == (["PATCH /tickets/41"] if goes_on else [])


async def test_always_allows_the_command_that_the_user_saw(assistant, desk):
    helper = assistant(
        "!desk add-tag ticket=1 tag=a",
        "!desk add-tag ticket=1 tag=b",
        "!desk assign ticket=1 to=red",
    )
    turn = await helper.ask("Go")
    assert [str(grant) for grant in turn.approval.grants] == ["Run desk add-tag"]
    turn = await helper.ask(turn.approval.allow(always=True), turn.conversation)
    assert desk.tickets[1]["tags"] == ["old", "a", "b"]
    assert turn.approval.call.command == "assign"


async def test_a_reply_cannot_name_an_asset(relay_with, desk):
    copy = {"call": "set", "with": {"id": "`2`", "title": "old.title"}}
    relay = await relay_with(with_steps({"as": "old", "call": "get", "with": {"id": "`1`"}}, copy))
    secret = await relay.attach(b"private", "notes.txt")
    desk.tickets[1]["title"] = secret.handle
    await relay.execute("!desk go", approve=True)
    assert desk.tickets[2]["title"] == secret.handle


async def test_select_draws_on_every_reply(relay_with):
    steps = [{"as": "one", "call": "get", "with": {"id": "`1`"}}, {"as": "team", "call": "people"}]
    command = with_steps(*steps, response={"select": "{title: one.title, people: length(team)}"})
    result = await (await relay_with(command)).execute("!desk go")
    assert result.text == "title: Ticket 1\npeople: 3"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (with_steps({"call": "clos"}), "did you mean `close`"),
        (with_steps({"call": "go"}), "A step is one request"),
        (with_steps({"call": "close"}), "`close` needs `id`"),
        (with_steps({"call": "get", "with": {"id": "args.b"}}), "`args.b` is not in `args`"),
        (with_steps({"call": "get", "with": {"id": "later.id"}}), "neither `args` nor"),
        (with_steps({"call": "get", "with": {"id": "args.["}}), "not valid JMESPath"),
        (with_steps({"call": "get", "with": {"id": 3}}), "must be text"),
        (with_steps({"call": "people", "with": {"x": "args.a"}}), "not an argument of `people`"),
        (with_steps({"call": "people", "as": "args"}), "is taken"),
        (with_steps({"call": "people"}, endpoint="/x"), "no request of its own"),
        (with_steps({"call": "drop", "with": {"id": "args.a"}}, effect="read"), "is destructive"),
        ({"name": "go", "method": "GET", "endpoint": "/", "hidden": True}, "No step calls"),
        ({"name": "go"}, "needs `method`"),
    ],
)
def test_faults_are_explained(command, message):
    with pytest.raises(ManifestError) as raised:
        Relay.load(desk_manifest("https://desk.example", command))
    assert message in str(raised.value)


PEOPLE = {"as": "found", "call": "people"}
PAGES = {
    "name": "pages",
    "hidden": True,
    "method": "GET",
    "endpoint": "/tickets",
    "args": [{"name": "page", "type": "integer"}],
    "pagination": {"type": "page", "argument": "page"},
}


async def test_select_sees_every_page_of_the_last_step(relay_with, desk):
    desk.tickets = {id: {"id": id} for id in range(500)}
    command = with_steps({"as": "all", "call": "list"}, response={"select": "length(all)"})
    assert (await (await relay_with(command, budget=500)).execute("!desk go")).text == "500"


async def test_the_way_to_more_pages_names_no_hidden_command(relay_with, desk):
    desk.tickets = {id: {"id": id} for id in range(500)}
    relay = await relay_with(PAGES, with_steps({"call": "pages"}), budget=1000)
    more = (await relay.execute("!desk go")).text.partition("For more: ")[2]
    assert "The list of 500" in (await relay.execute(more)).text


@pytest.mark.parametrize(
    ("selection", "status", "words"),
    [
        ("found[?name == args.a].id", "invalid", '2 items match "twin"'),
        ("found[9]", "ok", "The plugin's selection found nothing"),
        ("abs(found)", "ok", "The plugin's selection does not fit"),
    ],
)
async def test_a_select_that_fails_says_so(relay_with, selection, status, words):
    relay = await relay_with(with_steps(PEOPLE, response={"select": selection}))
    result = await relay.execute("!desk go a=twin")
    assert result.status == status
    assert words in result.text


async def test_select_needs_no_named_step(relay_with):
    command = with_steps({"call": "close", "with": {"id": "`1`"}}, response={"select": "args.a"})
    assert (await (await relay_with(command)).execute("!desk go a=hi", approve=True)).text == "hi"


async def test_a_lookup_without_its_argument_leaves_the_rest_of_its_expression(relay_with, desk):
    write = {"call": "set", "with": {"id": "`1`", "owner": "found[?name == args.a].id || `5`"}}
    await (await relay_with(with_steps(PEOPLE, write))).execute("!desk go", approve=True)
    assert desk.tickets[1]["owner"] == 5


async def test_a_policy_for_one_command_does_not_let_another_through(relay_with, desk):
    async def approve(request):
        return request.command == "close"

    steps = [{"call": name, "with": {"id": "args.a"}} for name in ("close", "set")]
    await (await relay_with(with_steps(*steps))).execute("!desk go a=3", approve=approve)
    assert desk.writes == []


async def test_a_read_that_fails_says_that_nothing_was_changed(relay):
    result = await relay.execute("!desk add-tag ticket=99 tag=x", approve=True)
    assert result.text.startswith("It stopped at step 1 of 2, get. Nothing was changed.")


async def test_a_file_passes_through_a_step_unchanged(relay_with, desk):
    file = {"name": "a", "type": "file"}
    upload = {"name": "upload", "method": "POST", "endpoint": "/tickets/1"}
    upload["args"] = [{**file, "encoding": "base64"}]
    relay = await relay_with(
        upload, with_steps({"call": "upload", "with": {"a": "args.a"}}, args=[file])
    )
    asset = await relay.attach(b"\0\1\2", "a.bin")
    await relay.execute(f"!desk go a={asset.handle}", approve=True)
    assert desk.tickets[1]["a"] == "AAEC"


async def test_private_data_is_asked_about_before_a_step_reads_with_it(relay_with, desk):
    diary = manifest(desk.url, endpoint="/people", plugin={"private": True})
    model = ScriptedModel("!api go", "!desk add-tag ticket=11 tag=x")
    turn = await Assistant(model, await relay_with(others=[diary])).ask("Go")
    assert "from api to desk" in turn.approval.concern
    assert desk.requests == ["GET /people"]


async def test_a_small_model_cannot_make_up_an_id_that_a_step_puts_in_a_path(relay, desk):
    model = ScriptedModel("!desk assign ticket=77 to=red", "Which?", profile=Profile(small=True))
    turn = await Assistant(model, relay).ask("Give it to red", approve=True)
    assert turn.results[0].text.startswith("Not run: nobody gave that `ticket`")


@pytest.mark.parametrize(
    ("example", "outcome"),
    [
        (
            {"replies": [[{"id": 3, "title": "x"}], {}], "request": "POST /tickets/3/close"},
            "passed",
        ),
        (
            {"replies": [[{"id": 3, "title": "x"}], {}], "request": "POST /tickets/4/close"},
            "failed",
        ),
        (
            {"replies": [[{"id": 3, "title": "x"}], "No"], "status": 409, "result": "2 of 2"},
            "passed",
        ),
        ({"replies": [[{"id": 3, "title": "y"}]], "result": "Nothing in the list"}, "passed"),
        ({"replies": [[{"id": 3, "title": "x"}]]}, "failed"),
    ],
)
async def test_an_example_has_one_reply_for_each_step(example, outcome):
    close = {"call": "close", "with": {"id": "all[?title == args.a].id"}}
    examples = [{"ask": "Close x", "call": "!desk go a=x", **example}]
    command = with_steps({"as": "all", "call": "list"}, close, examples=examples)
    relay = Relay.load(desk_manifest("https://desk.example", command))
    [report] = [one async for one in offline(relay.engine.catalog.plugin("desk"), relay.limits)]
    assert report.outcome == outcome, report.detail


def test_an_argument_that_no_step_uses_is_warned_of():
    close = {"call": "close", "with": {"id": "found[?name == arg.a].id"}}
    relay = Relay.load(desk_manifest("https://desk.example", with_steps(PEOPLE, close)))
    found = list(warnings(relay.engine.catalog.plugin("desk")))
    assert "An argument that no step uses is dropped: go." in found
