"""Search finds the same in chats and in memory, on either database."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC

import pytest
import sqlalchemy as sa
from alembic import command, config
from hypothesis import given
from hypothesis import strategies as st

from relay.assets import Label
from relay.calls.call import Call
from relay.conversation.messages import ModelMessage, Nested, Outcome, Switch, UserMessage
from relay.conversation.records import to_record
from relay.memory import portable
from relay.store.search.excerpts import Span, excerpt
from relay.store.search.passages import matches
from relay.store.search.words import placed_words, readable, terms_in, words_in
from tests.support import FIXTURES
from tests.support.commands import succeed

# A text, what is marked in it, and queries that find this text alone.
CASES = [
    ("Die Überweisung ist da", "Überweisung", ["überweisung", "ÜBERW", "U\u0308berw", "uberw"]),
    ("Годовой Отчёт", "Отчёт", ["отчёт", "ОТЧ", "отчет"]),
    ("Мой дом", "Мой", ["МОЙ", "мои\u0306"]),
    ("Мои книги", "Мои", ["мои"]),
    ("Lange Straße", "Straße", ["STRASSE", "straß", "STRAẞE"]),
    ("İzmir'e gittik", "İzmir", ["izmir", "IZMIR", "İZMİR"]),
    ("kırmızı elma", "kırmızı", ["KIRMIZI", "Kırm"]),
    ("Ein Cafe\u0301 hier", "Cafe\u0301", ["café", "CAFE"]),
    ("Η οδός", "οδός", ["ΟΔΟΣ", "οδόσ"]),
    ("我把备用钥匙放在棚子里", "钥匙", ["钥匙"]),
    ("明日は東京タワーへ行きます", "東京タワー", ["東京タワー", "東京ﾀﾜｰ"]),
    ("ひらか\u3099なで", "ひらか\u3099な", ["ひらがな"]),
    ("กุญแจอยู่ในโรงรถ", "โรงรถ", ["โรงรถ"]),
    ("서울에서 만나요", "서울에서", ["서울"]),
    ("मेरी किताब", "किताब", ["किता"]),
    ("🎉 Keep running", "running", ["runni"]),
    ("See Q3_budget.final.xlsx", "budget.final.xlsx", ["BUDGET.final.xls"]),
    ("At https://x.example/%C3%84rzte.pdf", "Ärzte.pdf", ["ärzte.pdf", "Arzte.pd"]),
    ("Written in C++", "C++", ["c++"]),
    ("Written in C#", "C#", ["c#"]),
]


@pytest.fixture
async def space(workspace, database):
    return await workspace(database)


def marks(spans):
    return [span.text for span in spans if span.marked]


def ids(hits):
    return [hit.entry.id for hit in hits]


async def chat(space, *messages):
    conversation = await space.conversations.create(UTC)
    await conversation.append(*messages)
    return conversation


def returned(name):
    return Outcome(0, Call("files", "get"), "ok", "", assets=(Label("a", name, "image/png", 1),))


async def test_any_script_is_found_and_marked(space):
    for text, _, _ in CASES:
        await chat(space, UserMessage("Hi", ""), ModelMessage(text))
        await space.memory.add("note", {"text": text})
    for _, word, queries in CASES:
        for query in queries:
            chats = await space.conversations.search(query)
            assert [marks(one.match.excerpt) for one in chats] == [[word]], query
            assert [marks(hit.excerpt) for hit in await space.memory.search(query)] == [[word]]


async def test_a_question_without_spaces_finds_its_words(space):
    await space.memory.add("note", {"text": "我把备用钥匙放在棚子里"})
    await space.memory.add("note", {"text": "明天去北京"})
    [hit] = await space.memory.search("备用钥匙在哪里？")
    assert marks(hit.excerpt) == ["备用钥匙"]


async def test_a_whole_word_comes_before_a_beginning(space):
    for text in ("A cat", "A catalog", "A dog", "A bird", "A fish"):
        await space.memory.add("note", {"text": text})
    assert ids(await space.memory.search("cat")) == [1, 2]


async def test_a_chat_is_found_by_its_present_title(space):
    conversation = await chat(space, UserMessage("Hi", ""))
    await space.conversations.update(conversation.id, title="Überweisung")
    await space.conversations.update(conversation.id, title="Отчёт за май")
    await conversation.append(UserMessage("More", ""))
    [found] = await space.conversations.search("ОТЧЁТ")
    assert found.match.title == [Span("Отчёт", marked=True), Span(" за май")]
    assert await space.conversations.search("überweisung") == []


async def test_files_are_found_in_the_version_that_is_shown(space):
    attached = UserMessage("Hi", "", attachments=(Label("b", "März_Rechnung.pdf", "x/y", 1),))
    conversation = await chat(space, attached, returned("Plot.png"), Nested(0, returned("Map.png")))
    for name in ("MÄRZ", "rechnung.pdf", "plot.png", "map"):
        assert len(await space.conversations.search(name)) == 1
    await conversation.append(UserMessage("Other", "", replaces=0))
    assert await space.conversations.search("plot") == []
    await conversation.append(Switch(0))
    assert len(await space.conversations.search("plot")) == 1


async def test_pages_reach_every_entry_once(connect, database):
    client = await connect(plugins=["memory"], database=database)
    texts = [f"Meeting {'long ' * (n % 7)}{n}" for n in range(620)]
    lines = (json.dumps({"type": "note", "content": {"text": text}}) for text in texts)
    await client.post("/memory/import", content="\n".join(lines))
    found = []
    for offset in range(0, 800, 200):
        page = await client.get(f"/memory/search?q=meet&limit=200&offset={offset}")
        found += [hit["entry"]["id"] for hit in page.json()]
    assert sorted(found) == list(range(1, 621))


async def test_the_terminal_pages_and_names_links(workspace):
    space = await workspace()
    link = await space.memory.add("web-link", {"link": "https://bees.example"})
    await space.memory.add("summary", {"text": "Пчёлы \x1b[2J"}, inferred_from=[link.id])
    assert (await succeed("memory", "search", "ПЧЁЛ")).out == (
        "summary 2  https://bees.example\n    Пчёлы \\x1b[2J\n"
    )
    for number in range(51):
        await chat(space, UserMessage(f"Отчёт {number}", ""))
    assert "--page 2" in (await succeed("history", "отчёт")).err
    assert (await succeed("history", "отчёт", "--page", "2")).out.endswith("  Отчёт 0\n")


async def test_an_older_database_becomes_searchable(workspace, database, home):
    home.mkdir()
    said = [
        (UserMessage("Hi", ""), "hi"),
        (ModelMessage("Hello"), "hello"),
        (returned("Ärzte.png"), None),
        (UserMessage("Replaced", ""), None),
        (returned("Replaced.png"), None),
        (UserMessage("Straße", "", replaces=3), "straße"),
    ]
    engine = sa.create_engine(database.replace("postgresql", "postgresql+psycopg"))
    with engine.begin() as connection:
        settings = config.Config(attributes={"connection": connection, "home": None})
        settings.set_main_option("script_location", "relay.store.db:migrations")
        command.upgrade(settings, "0006")
        for statement in (
            'INSERT INTO conversations (id, "user", title, zone, plugins_off, running, updated)'
            " VALUES ('c', 'owner', 'Отчёт', 'UTC', '[]', false, 0)",
            "INSERT INTO memories VALUES ('owner', 0, 1)",
            "INSERT INTO entries VALUES (1, 'owner', 'urn:relay:memory:note', 0, 'user', NULL,"
            """ '[]', 0, false, NULL, NULL, '去東京', '{"text": "去東京"}')""",
            "INSERT INTO passages (rowid, text) VALUES (4096, '去東京')",
        ):
            connection.exec_driver_sql(statement)
        for seq, (message, words) in enumerate(said):
            kind, body = to_record(message)
            connection.execute(
                sa.text("INSERT INTO messages VALUES ('c', :seq, :kind, NULL, :words, :body)"),
                {"seq": seq, "kind": kind, "words": words, "body": json.dumps(body)},
            )
    space = await workspace(database)
    assert len(await space.conversations.search("отчёт ärzte STRASSE hello")) == 1
    assert await space.conversations.search("replaced") == []
    assert ids(await space.memory.search("東京")) == [1]
    await space.memory.forget(1)
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT * FROM passages").all() == []
    engine.dispose()


async def test_the_released_database_is_searchable(workspace, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "relay.db")) as database:
        database.executescript((FIXTURES / "database-0004.sql").read_text())
    space = await workspace()
    assert len(await space.conversations.search("list.txt")) == 1
    assert ids(await space.memory.search("she")) == [1]


async def test_no_query_is_read_as_syntax(space):
    text = "a\\b 'c' \"d\" ½ ﷺ ⑴ ‘e’ ＂f＇ $ % # + ™ \u0301 " + "ü" * 5000
    await portable.import_(
        space.memory, json.dumps({"type": "note", "content": {"text": text}}).encode(), "file"
    )
    await chat(space, UserMessage(text, ""))
    for query in ("a\\b", "'c'", '"d"', "½", "ﷺ", "⑴", "＂f＇", "$", "%", "#", "+", "™", "ü" * 900):
        assert ids(await space.memory.search(query)) == [1], query
        assert len(await space.conversations.search(query)) == 1, query


def test_an_excerpt_begins_shortly_before_the_word():
    spans = excerpt("filler " * 50 + "Colonies\ncluster " + "more " * 9, [("colony",)], matches, 40)
    assert "".join(span.text for span in spans) == "…filler filler Colonies cluster more more…"
    assert marks(spans) == ["Colonies"]


@given(st.text() | st.text("aB1 _+%'."))
def test_stored_and_marked_words_agree(text):
    assert words_in(text) == [word for word, _, _ in placed_words(readable(text))]
    spans = excerpt(text, terms_in(text)[::2], matches, len(text))
    assert "".join(span.text for span in spans) == " ".join(readable(text).split())
