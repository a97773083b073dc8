import pytest

from relay import Assistant, Conversation, ManifestError, Relay
from relay.conversation.messages import Progress
from relay.testing import ScriptedModel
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
